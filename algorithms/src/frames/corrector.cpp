// This file checks the frames, and launches the kernels of correction_kernels.hpp on them.

#include "clusters/each.hpp"
#include "clusters/sample_type.hpp"
#include "frames/correction_kernels.hpp"

#include <thresher/frames/corrector.hpp>

#include <algorithm>

namespace thresher {

template <class Exec>
FrameCorrector<Exec>::FrameCorrector(Exec const& exec, Correction const& correction)
    : exec_(exec), rows_(correction.rows), cols_(correction.cols) {
  correction.check();
  std::vector<float> gain(correction.pedestal.size(), 1);
  std::ranges::transform(correction.gain, gain.begin(),
                         [](double own) { return own != 0 && std::isfinite(own) ? static_cast<float>(own) : NAN; });
  gain_ = to_device(exec, "thresher::correct::gain", gain);
  pedestal_ = to_device(exec, "thresher::correct::pedestal",
                        std::vector<float>(correction.pedestal.begin(), correction.pedestal.end()));
  map_ = to_device(exec, "thresher::correct::pixel_map",
                   std::vector<std::int32_t>(correction.pixel_map.begin(), correction.pixel_map.end()));
  if (!correction.pixel_map.empty()) least_samples_ = std::ranges::max(correction.pixel_map) + 1;
  if (!correction.common_mode) return;

  CommonMode const block = correction.common_mode->within(rows_, cols_);
  auto const across = static_cast<int>(detail::divide_up(cols_, block.cols));
  std::vector<std::int32_t> block_of(Index{rows_} * cols_);
  for (int p = 0; p < rows_ * cols_; ++p) block_of[p] = p / cols_ / block.rows * across + p % cols_ / block.cols;
  block_of_ = to_device(exec, "thresher::correct::blocks", block_of);
  block_ = block;
}

template <class Exec>
void FrameCorrector<Exec>::launch(Array const& frames, Padding padding, std::byte* out, bool stays_raw) {
  Index const pixels = Index{rows_} * cols_;
  bool const has_stages = length(pedestal_) > pixels;
  bool const has_map = map_.size() > 0;
  Index const samples = frames.shape[1] * frames.shape[2];
  require(frames.shape[0] == 0 || (has_map ? samples >= least_samples_ && samples <= 1 << 28
                                           : frames.shape[1] == rows_ && frames.shape[2] == cols_),
          "correct: frames of ", frames.shape[1], " x ", frames.shape[2], " do not fit the ",
          has_map ? "pixel map" : message("pedestal of ", rows_, " x ", cols_));
  detail::SampleType const type = detail::sample_type_of(frames.type);
  require(!has_stages || type == detail::SampleType::uint16, "correct: gain stages need uint16 frames");

  Index const frame_bytes = samples * bytes_in(type);
  if (stays_raw && has_map) {
    // The samples that the map does not use must not be left unset.
    Kokkos::deep_copy(exec_, Vector<char, Exec>(reinterpret_cast<char*>(out), frames.bytes()),
                      view_of<char>(exec_, frames));
  }
  CommonMode const block = block_.value_or(CommonMode{rows_, cols_});
  Index const blocks = block_ ? detail::divide_up(rows_, block.rows) * detail::divide_up(cols_, block.cols) : 0;
  Index const most = std::max<Index>((block_ ? 12 << 20 : 1 << 30) / pixels, 1);
  for (Index first = 0; first < frames.shape[0]; first += most) {
    Index const count = std::min(most, frames.shape[0] - first);
    detail::CorrectionLaunch const shared{
        .source = {static_cast<char const*>(frames.data) + first * frame_bytes, frame_bytes, type,
                   padding == Padding::stretches && !has_map && !has_stages ? 8 : 1, nullptr},
        .stored_cols = static_cast<int>(frames.shape[2]),
        .frames = static_cast<int>(count),
        .rows = rows_,
        .cols = cols_,
        .has_stages = has_stages,
        .map = detail::data_or_null(map_),
        .pedestal = pedestal_.data(),
        .gain = gain_.data(),
        .block_rows = block.rows,
        .block_cols = block.cols,
        .blocks = static_cast<int>(blocks),
        .block_of = block_of_.data(),
        .keys = detail::at_least(exec_, keys_, "thresher::correct::keys", block_ ? count * pixels : 0),
        .modes = detail::at_least(exec_, modes_, "thresher::correct::modes", count * blocks)};
    detail::launch_teams(exec_, "thresher::correct::common_mode", count * blocks,
                         detail::CommonModeKernel<Exec>{shared});
    using Kernel = detail::CorrectKernel<Exec>;
    Kernel const kernel{shared, out + first * (stays_raw ? frame_bytes : 4 * pixels), stays_raw,
                        frames.shape[0] * pixels >= 16 << 20};
    detail::launch_teams(exec_, "thresher::correct::frames", detail::divide_up(count, Kernel::depth) * kernel.tiles(),
                         kernel);
  }
}

template <class Exec>
void FrameCorrector<Exec>::correct(Array const& frames, Vector<float, Exec> const& out, Padding padding) {
  require(frames.shape.size() == 3, "correct: the frames must be [frame, row, column]");
  require(length(out) == frames.shape[0] * rows_ * cols_, "correct: the result has ", length(out),
          " elements, but needs ", frames.shape[0] * rows_ * cols_);
  launch(frames, padding, reinterpret_cast<std::byte*>(out.data()), false);
}

template <class Exec>
void FrameCorrector<Exec>::remove_common_mode(Array const& frames, Array const& out, Padding padding) {
  require(frames.shape.size() == 3, "correct: the frames must be [frame, row, column]");
  require(out.type == frames.type && out.shape == frames.shape, "correct: the result must be like the frames");
  launch(frames, padding, static_cast<std::byte*>(out.data), true);
}

#define THRESHER_INSTANTIATE(Exec) template class FrameCorrector<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
