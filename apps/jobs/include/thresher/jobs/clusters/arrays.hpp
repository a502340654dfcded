#pragma once

// These take frames in the caller's memory to a finder, by the same steps as the job takes files.

#include <thresher/engine/frames.hpp>

namespace thresher::jobs {

/// Supplies a stack [frame, row, column] of any integers or reals. It has no headers, so no frame is skipped; one that
/// never arrived has no clusters. A value that cannot be converted throws std::invalid_argument.
struct ArrayFeed {
  /// Borrows the stack, and keeps a reference to `where`. Messages call it `name`, and count its frames from `before`.
  ArrayFeed(engine::Where const& where, Array const& stack, std::string const& name, std::int64_t before = 0);

  engine::FrameFeed feed;
  std::vector<std::string> notices;
};

/// Returns the columns "offsets", "x", "y" and "data", which own their values on the host.
engine::Columns find_clusters_in(engine::Finder& finder, engine::Where const& where, engine::FrameFeed const& frames);

}  // namespace thresher::jobs
