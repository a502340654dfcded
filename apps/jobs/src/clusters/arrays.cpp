#include "clusters/frame_range.hpp"

#include <thresher/jobs/clusters/arrays.hpp>
#include <thresher/jobs/memory_sink.hpp>

namespace thresher::jobs {

ArrayFeed::ArrayFeed(engine::Where const& where, Array const& stack, std::string const& name, std::int64_t before)
    : notices(conversion_notices(stack.type, name)) {
  require(stack.shape.size() == 3, name, " has ", stack.shape.size(), " axes, but must be [frame, row, column]");
  StoredForm const form{stack.type, stack.shape[1], stack.shape[2]};
  require(stack.shape[0] == 0 || (form.rows > 0 && form.cols > 0), name, " has frames without samples");
  auto const refuse = [=](engine::FrameFeed::Read const& batch, FrameFault fault) {
    fault.frame += before + batch.places.front();
    throw std::invalid_argument(name + ": " + describe_fault(fault, form));
  };
  feed = {.form = form,
          .end = stack.shape[0],
          .batch_frames = usual_batch(form.frame_bytes()) * (where.backend == Backend::cuda ? 2 : 1),
          .frames = static_cast<std::byte const*>(stack.data),
          .refuse = refuse,
          .progress = [&where](std::int64_t /*count*/) { where.throw_if_cancelled(); }};
}

engine::Columns find_clusters_in(engine::Finder& finder, engine::Where const& where, engine::FrameFeed const& frames) {
  Columns found;
  MemorySink sink(found, std::max(static_cast<double>(frames.end) / static_cast<double>(frames.batch_frames), 1.0));
  finder.search(where, frames, [&](Result const& batch) { sink.take(batch.columns); });
  sink.finish({});
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t const size : found.at("sizes").values<std::int64_t>()) offsets.push_back(offsets.back() + size);
  found["offsets"] = Array::owning(std::move(offsets));
  return found;
}

}  // namespace thresher::jobs
