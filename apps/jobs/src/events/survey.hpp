#pragma once

// What all jobs on events do with their inputs.

#include <thresher/io/events/batcher.hpp>
#include <thresher/io/hdf5/writer.hpp>
#include <thresher/jobs/events/job.hpp>

#include <filesystem>
#include <optional>
#include <vector>

namespace thresher::jobs {

using OpenTable = std::function<io::events::EventTable(std::size_t input)>;

/// What the inputs hold, from a look at each that reads no more than counts, so that most faults show before any work
/// is done.
struct Survey {
  /// Checks the options too.
  Survey(EventsOptions const& options, OpenTable const& open);

  bool has(std::size_t collection) const { return lacking[collection].size() + 1 < starts.size(); }
  /// Those that do not depend on the analysis.
  std::vector<std::string> notices(EventsOptions const& options) const;
  void write_sources(io::hdf5::Writer& writer, EventsOptions const& options) const;

  std::vector<std::int64_t> starts;               // each input's first event, and then the total
  Range range;                                    // of all ranks' work, within that total
  std::vector<std::vector<std::string>> lacking;  // for each collection, the inputs without it
  std::vector<std::filesystem::path> files;
};

/// A range of events as blocks, with one input open at a time.
class BlockSource {
 public:
  struct Item {
    io::events::EventBlock block;
    std::int64_t first_event;
  };

  /// As a Batcher takes them.
  using TypesOf = std::function<std::vector<std::vector<NumberType>>(io::events::EventTable const&)>;

  BlockSource(EventsOptions const& options, Survey const& survey, Range range, OpenTable open, TypesOf types)
      : options_(options), survey_(survey), range_(range), open_(std::move(open)), types_(std::move(types)) {}

  std::optional<Item> next();

 private:
  /// To the next input, or the next stretch of one. Returns false at the end.
  bool advance();
  void begin_batches(io::events::EventTable table, std::int64_t first_event);

  EventsOptions const& options_;
  Survey const& survey_;
  Range range_;
  OpenTable open_;
  TypesOf types_;
  std::size_t next_input_ = 0;
  /// Of an input that is loaded in stretches, with those of its events that are left.
  std::function<io::events::EventTable(std::int64_t, std::int64_t)> load_;
  Range unloaded_;
  std::optional<io::events::Batcher> batcher_;
  std::int64_t first_event_ = 0;  // of the batcher's table
};

}  // namespace thresher::jobs
