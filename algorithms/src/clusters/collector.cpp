// This file counts the centres that the tracker has marked, and gathers their windows into clusters.

#include "clusters/collector.hpp"
#include "clusters/gather_kernels.hpp"

#include <stdexcept>
#include <utility>

namespace thresher::detail {
namespace {

template <class View>
GatherOutcome& outcome_in(View const& pinned) {
  return *reinterpret_cast<GatherOutcome*>(pinned.data());
}

Index checked_capacity(Index frames, ClusterOptions const& options) {
  constexpr Index max_pixels = Index{1} << 40;
  require(frames >= 1 && frames <= max_pixels / (Index{options.rows} * options.cols + segment_pixels),
          "clusters: a batch cannot hold ", frames, " frames");
  return frames;
}

}  // namespace

template <class Exec>
Collector<Exec>::Collector(Exec instance, ClusterOptions const& options, Vector<double, Exec> gains, Index most,
                           PayloadType type)
    : exec_(std::move(instance)),
      rows_(options.rows),
      cols_(options.cols),
      size_(options.size),
      is_double_(options.state == Precision::float64),
      payload_(type),
      max_frames_(checked_capacity(most, options)),
      segments_per_frame_(divide_up(Index{rows_} * cols_, segment_pixels)),
      gain_(std::move(gains)),
      values_(allocate<float>(exec_, "thresher::clusters::values",
                              most * rows_ * cols_ * tuned<Exec>(is_double_ ? 2 : 1, 0))),
      centres_(
          allocate<std::uint32_t>(exec_, "thresher::clusters::centres", most * segments_per_frame_ * segment_words)),
      counts_(allocate<std::int32_t>(exec_, "thresher::clusters::counts", most * segments_per_frame_)),
      positions_(allocate<Index>(exec_, "thresher::clusters::positions", most * segments_per_frame_ + 1)),
      chain_(exec_, "thresher::clusters::chain", most * segments_per_frame_),
      outcome_(allocate_pinned<Index, Exec>("thresher::clusters::outcome", sizeof(GatherOutcome) / sizeof(Index))) {
  result_.offsets = allocate<Index>(exec_, "thresher::clusters::offsets", most + 1);
  // Photons that lie closer than this pile up.
  reserve(most * rows_ * cols_ / (size_ * size_ + 32));
}

template <class Exec>
void Collector<Exec>::reserve(Index clusters) {
  result_ = {result_.offsets, {}, {}, {}};
  result_.x = allocate<std::uint16_t>(exec_, "thresher::clusters::x", clusters);
  result_.y = allocate<std::uint16_t>(exec_, "thresher::clusters::y", clusters);
  result_.data = allocate<char>(exec_, "thresher::clusters::data", clusters * payload_bytes());
  result_.sums = allocate<double>(exec_, "thresher::clusters::sums", clusters);
}

template <class Exec>
void Collector<Exec>::copy_windows() {
  outcome_in(outcome_) = {};
  GatherLaunch const launch{.values = values_.data(),
                            .lists = &lists_,
                            .centres = centres_.data(),
                            .positions = positions_.data(),
                            .gain = gain_.size() > 0 ? gain_.data() : nullptr,
                            .rows = rows_,
                            .cols = cols_,
                            .segments_per_frame = static_cast<int>(segments_per_frame_),
                            .frames = frames_,
                            .capacity = length(result_.sums),
                            .payload = payload_,
                            .offsets = result_.offsets.data(),
                            .x = result_.x.data(),
                            .y = result_.y.data(),
                            .data = result_.data.data(),
                            .sums = result_.sums.data(),
                            .outcome = &outcome_in(outcome_)};
  with_window_size(size_, [&](auto window) {
    auto const enqueue = [&](auto const& kernel) {
      launch_teams(exec_, "thresher::clusters::gather", frames_ * segments_per_frame_ + 1, kernel);
    };
    constexpr int k = decltype(window)::value;
    is_double_ ? enqueue(GatherKernel<Exec, double, k>{launch}) : enqueue(GatherKernel<Exec, float, k>{launch});
  });
  done_.record(exec_);
}

template <class Exec>
TrackOutput Collector<Exec>::begin(Index frames) {
  require(frames <= max_frames_, "clusters: ", frames, " frames, but the batch was made for ", max_frames_);
  if (in_flight_) throw std::logic_error("clusters: a batch must be collected before it is submitted again");
  frames_ = frames;
  Index const words = segments_per_frame_ * segment_words;
  fill(exec_, "thresher::clusters::clear", slice(centres_, 0, frames * words), 0);
  return {values_.data(), &lists_, centres_.data(), words};
}

template <class Exec>
void Collector<Exec>::gather() {
  lists_.check();
  using Kernel = CountCentresKernel<Exec>;
  Index const segments = frames_ * segments_per_frame_;
  launch_teams(exec_, "thresher::clusters::count", divide_up(segments, Kernel::TeamType::warps),
               Kernel{centres_.data(), segments, counts_.data()});
  exclusive_scan(exec_, "thresher::clusters::scan", chain_, slice(counts_, 0, segments),
                 slice(positions_, 0, segments + 1));
  copy_windows();
  in_flight_ = true;
}

template <class Exec>
RawClusters<Exec> Collector<Exec>::finish() {
  if (!std::exchange(in_flight_, false)) throw std::logic_error("clusters: collect comes after submit");
  done_.wait();
  Index const count = outcome_in(outcome_).clusters;
  if (count > length(result_.sums)) {
    fence(exec_, "thresher::clusters::grow");  // The spectrum may still be reading the last batch's sums.
    reserve(count + count / 4);
    copy_windows();
    done_.wait();
  }
  if (outcome_in(outcome_).overflowed != 0) {
    throw std::overflow_error(message("clusters: a value does not fit the int", 8 * bytes_in(payload_),
                                      " payload; choose a wider one, or float"));
  }
  return {slice(result_.offsets, 0, frames_ + 1), slice(result_.x, 0, count), slice(result_.y, 0, count),
          slice(result_.data, 0, count * payload_bytes()), slice(result_.sums, 0, count)};
}

#define THRESHER_INSTANTIATE(Exec) template class Collector<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
