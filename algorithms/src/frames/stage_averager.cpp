// This file averages a JUNGFRAU's darks for each gain stage.

#include "clusters/each.hpp"
#include "frames/stage_sums_kernel.hpp"

#include <thresher/frames/corrector.hpp>

#include <algorithm>

namespace thresher {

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

#define THRESHER_INSTANTIATE(Exec) template class StageAverager<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
