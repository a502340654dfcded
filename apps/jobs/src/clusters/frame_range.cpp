#include "clusters/frame_range.hpp"

namespace thresher::jobs {

std::int64_t FrameRange::usual_batch() const {
  return std::clamp<std::int64_t>((5 << 20) / std::max<std::int64_t>(source->frame_bytes(), 1), 1, 1024);
}

std::vector<std::string> FrameRange::notices() const {
  if (source->type.kind != NumberType::Kind::real || source->type.fits_float()) return {};
  return {source->where + " holds float64, which is rounded to float32"};
}

engine::FrameFeed FrameRange::feed() const {
  auto const read = [this](std::int64_t first, std::int64_t count, std::span<std::byte> out) {
    auto prepared = io::frames::read_prepared(*source, preparation, first, count, out);
    engine::FrameFeed::Read batch{std::ssize(prepared.numbers)};
    batch.result.columns["frame_number"] = Array::owning(std::move(prepared.numbers));
    batch.result.totals.sums = {{"searched", {batch.frames}},
                                {"unwritten", {prepared.unwritten}},
                                {"incomplete", {prepared.incomplete}},
                                {"zero", {prepared.zero}}};
    return batch;
  };
  return {
      .frame = {nullptr,
                io::frames::working_type(source->type),
                {preparation.region.rows(), preparation.region.cols()}},
      .padding = io::frames::marks_single_samples(*source, preparation) ? Padding::single_samples : Padding::stretches,
      .begin = begin,
      .end = end,
      .batch_frames = usual_batch(),
      .read = read};
}

}  // namespace thresher::jobs
