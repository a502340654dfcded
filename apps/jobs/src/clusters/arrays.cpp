#include "clusters/frame_range.hpp"

#include <thresher/io/error.hpp>
#include <thresher/jobs/clusters/arrays.hpp>
#include <thresher/jobs/memory_sink.hpp>

namespace thresher::jobs {
namespace {

/// Calls `use` with a feed of all the frames, and returns the notices about them.
template <class Use>
std::vector<std::string> feed_array(engine::Where const& where, Array const& stack, char const* name,
                                    Use const& use) try {
  std::shared_ptr<io::frames::FrameSource const> const source = io::frames::FrameSource::of(stack, name);
  FrameRange const range{
      source, {.region = {0, source->cols, 0, source->rows}, .keep_unwritten = true}, 0, source->frames};
  engine::FrameFeed feed = range.feed();
  // An array has no headers, so preparing it changes nothing unless it needs another type.
  if (range.preparation.keeps_form(*source)) feed.frame.data = stack.data;
  feed.progress = [&](std::int64_t /*count*/) { where.throw_if_cancelled(); };
  use(feed);
  return range.notices();
} catch (io::Error const& error) {
  throw std::invalid_argument(error.what());
}

}  // namespace

std::vector<std::string> add_darks_from(engine::Finder& finder, engine::Where const& where, Array const& darks) {
  return feed_array(where, darks, "the stack of darks", [&](engine::FrameFeed const& feed) {
    finder.add_darks(where, feed, [](Result const& /*batch*/) {});
  });
}

Result find_clusters_in(engine::Finder& finder, engine::Where const& where, Array const& frames) {
  Result found;
  MemorySink sink(found.columns);
  found.totals.notices = feed_array(where, frames, "the stack of frames", [&](engine::FrameFeed const& feed) {
    finder.search(where, feed, [&](Result const& batch) { sink.take(batch.columns); });
  });
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t const size : found.columns.at("sizes").values<std::int64_t>())
    offsets.push_back(offsets.back() + size);
  found.columns["offsets"] = Array::owning(std::move(offsets));
  return found;
}

bool is_searched_as_it_is(NumberType type) { return io::frames::working_type(type) == type; }

}  // namespace thresher::jobs
