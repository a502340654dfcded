#pragma once

// A device can decode the events between two places where all series that an analysis needs start a cluster. The
// readers then only fetch the pieces, look at their headers, and check the checksums of their stored bytes.

#include "root/series_container.hpp"

namespace thresher::io::root {

/// Holds how the columns of an open table are stored.
struct StoredTable {
  /// The series' functions may point into this.
  std::shared_ptr<void const> container;
  std::shared_ptr<File const> file;
  events::EventTable table;
  // The keys of these are the container's numbers.
  std::map<std::size_t, LeafSeries> leaves{};
  std::map<std::size_t, Pieces> series{};

  /// Returns the numbers of the first piece of the events from `begin` to `end`, and of the one after their last.
  std::pair<std::size_t, std::size_t> pieces_of(std::size_t number, std::int64_t begin, std::int64_t end) const;
};

/// Cuts the events from `begin` to `end` into stretches. Those that a device can decode have loads.
std::vector<events::Container::Cut> cut_for_device(std::shared_ptr<StoredTable const> const& stored, std::int64_t begin,
                                                   std::int64_t end);

/// Holds the pieces of one stretch as the readers have found them, by series and number.
using Inspected = std::map<std::pair<std::size_t, std::size_t>, std::optional<Undecoded>>;

/// Lists the kernels' work on the events from `begin` to `end`. Throws a Fault if the pieces do not fit together.
events::StoredEvents lay_out(StoredTable const& stored, std::int64_t begin, std::int64_t end, Inspected const& pieces);

}  // namespace thresher::io::root
