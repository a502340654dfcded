// This file checks the frames, and launches the kernels of correction_kernels.hpp on them.

#include "clusters/each.hpp"
#include "clusters/sample_type.hpp"
#include "frames/stage_sums_kernel.hpp"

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

  auto const side = [](int own, int whole) { return own == 0 ? whole : std::min(own, whole); };
  CommonMode const block{side(correction.common_mode->rows, rows_), side(correction.common_mode->cols, cols_)};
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

template <class Exec>
StageAverager<Exec>::StageAverager(Exec const& exec, int rows, int cols) : exec_(exec), rows_(rows), cols_(cols) {
  check_frame_shape(rows, cols);
  sums_ = detail::zeros_on<Index>(exec, "thresher::pedestal::sums", Index{9} * rows * cols, "summing the darks");
}

template <class Exec>
void StageAverager<Exec>::add(Array const& darks) {
  using Kernel = detail::StageSumsKernel<Exec>;
  require(darks.type == NumberType::of<std::uint16_t>() && darks.shape.size() == 3 && darks.shape[1] == rows_ &&
              darks.shape[2] == cols_,
          "pedestal: the darks must be uint16 [frame, ", rows_, ", ", cols_, "]");
  Index const pixels = Index{rows_} * cols_;
  detail::launch_teams(exec_, "thresher::pedestal::sum", detail::divide_up(pixels, Kernel::tile),
                       Kernel{static_cast<std::uint16_t const*>(darks.data), darks.shape[0], pixels, sums_.data()});
}

template <class Exec>
StagePedestals StageAverager<Exec>::pedestals() const {
  auto const copy = to_host(exec_, slice(sums_, 0, is_gpu<Exec> ? length(sums_) : 0));
  std::span<Index const> const sums(is_gpu<Exec> ? copy.data() : sums_.data(), sums_.size());
  std::size_t const size = sums.size() / 3;
  StagePedestals result{
      std::vector<double>(size, NAN), std::vector<double>(size, NAN), {sums.begin(), sums.begin() + size}};
  for (std::size_t i = 0; i < size; ++i) {
    if (sums[i] == 0) continue;
    auto const average = [&](std::size_t power) {
      return static_cast<double>(sums[power * size + i]) / static_cast<double>(sums[i]);
    };
    double const mean = result.mean[i] = average(1);
    result.noise[i] = std::sqrt(std::max(std::fma(-mean, mean, average(2)), 0.0));
  }
  return result;
}

#define THRESHER_INSTANTIATE(Exec)     \
  template class FrameCorrector<Exec>; \
  template class StageAverager<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
