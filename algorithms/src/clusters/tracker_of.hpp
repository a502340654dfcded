#pragma once

// This is the Tracker for one precision. Each is instantiated in a source of its own, as its kernels are slow to
// compile.

#include "clusters/dark_kernel.hpp"
#include "clusters/fetch_map.hpp"
#include "clusters/track_kernel.hpp"
#include "clusters/tracker.hpp"
#include "clusters/unscrambler.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/core/queue.hpp>

#include <algorithm>
#include <array>

namespace thresher::detail {

/// Keeps the pedestal as `Real`, and launches the kernels for that type.
template <class Exec, class Real>
class TrackerOf : public Tracker<Exec> {
 public:
  /// Keeps a reference to `options`.
  TrackerOf(Exec const& exec, ClusterOptions const& options, Pedestal const& start, Vector<double, Exec> stages,
            int frames_per_launch)
      : exec_(exec),
        options_(options),
        pixels_(options.rows * options.cols),
        frames_per_launch_(frames_per_launch),
        place_(start.place),
        kind_(options.pedestal_interval == 1 ? Mean::fresh : Mean::held),
        origin_(allocate<Real>(exec, "thresher::clusters::origin", pixels_)),
        unscramble_(exec, options, max_frames_per_launch),
        stages_(std::move(stages)) {
    upload(start.origin, origin_.data());
    for (auto& state : states_) state = allocate<Real>(exec, "thresher::clusters::pedestal", 4 * Index{pixels_});
    upload(start.sum, arrays(0).sum);
    upload(start.squares, arrays(0).squares);
    upload(start.held_mean, arrays(0).mean);
    upload(start.held_variance, arrays(0).variance);
    Kokkos::deep_copy(exec, states_[1], states_[0]);

    RegionShape const shape = region_shape<Exec>(options.size, kind_);
    int const reach = options.size / 2;
    epochs_ = static_cast<int>(divide_up(min(shape.halo / reach, frames_per_launch), options.pedestal_interval));
    tiling_ = plan_tiling<Exec>(options.rows, options.cols, shape, epochs_ * reach, compute_units(exec));
  }

  void add_darks(RawFrames const& darks, int* absences) override {
    using Kernel = DarkKernel<Exec, Real>;
    for (Index first = 0; first < darks.count; first += max_frames_per_launch) {
      auto const count = static_cast<int>(min<Index>(max_frames_per_launch, darks.count - first));
      launch_teams(exec_, "thresher::clusters::darks", divide_up(pixels_, Kernel::tile),
                   Kernel{source_of(darks.part(first, count)), count, absences, stages_.size() > 0,
                          Averaging<Real>(options_.pedestal_frames), arrays(0), pixels_, options_.cols});
      place_ = 0;
    }
  }

  void track(RawFrames const& frames, TrackOutput const& output) override {
    Index const interval = options_.pedestal_interval;
    Index const most = min(frames_per_launch_, FrameMarks<Exec, Real, Mean::held>::frames);
    if (!is_gpu<Exec>) output.lists->begin(frames.count, tiling_, options_.size * options_.size);
    for (Index first = 0; first < frames.count;) {
      Index const count = std::min({most, frames.count - first, epochs_ * interval - place_});
      TrackLaunch<Real> launch = launch_of(frames.part(first, count), first, output);
      if (options_.pixel_map.empty()) launch.frames_in_memory = static_cast<int>(min(frames.count - first, count + 2));
      with_window_size(options_.size, [&](auto size) {
        auto const enqueue = [&](auto const& kernel) {
          launch_teams(exec_, "thresher::clusters::track", Index{tiling_.across} * tiling_.down, kernel);
        };
        constexpr int k = decltype(size)::value;
        kind_ == Mean::fresh ? enqueue(TrackKernel<Exec, Real, k, Mean::fresh>{{{launch}}})
                             : enqueue(TrackKernel<Exec, Real, k, Mean::held>{{{launch}}});
      });
      std::swap(states_[0], states_[1]);
      place_ = static_cast<int>((place_ + count) % interval);
      first += count;
    }
  }

  Pedestal save() const override {
    Pedestal saved{options_.rows,
                   options_.cols,
                   options_.pedestal_frames,
                   options_.pedestal_interval,
                   place_,
                   download(origin_.data()),
                   sums(),
                   download(arrays(0).squares),
                   download(arrays(0).mean),
                   download(arrays(0).variance)};
    // Before a refresh the kernel does not store what it held.
    Averaging<Real> const average(options_.pedestal_frames);
    each_of_map(place_ == 0 ? pixels_ : 0, [&](std::size_t p) {
      Real const mean = average.mean(static_cast<Real>(saved.sum[p]));
      saved.held_mean[p] = mean;
      if (!options_.fixed_noise) saved.held_variance[p] = average.variance(mean, static_cast<Real>(saved.squares[p]));
    });
    return saved;
  }

  std::vector<double> sums() const override { return download(arrays(0).sum); }

 private:
  // A large detector's maps take longer to copy on the host than across the bus, so doubles go as they are.

  void upload(std::vector<double> const& map, Real* to) const {
    auto const copy = [&](std::vector<Real> const& values) {
      Kokkos::deep_copy(exec_, Vector<Real, Exec>(to, pixels_), HostVector<Real const>(values.data(), pixels_));
      fence(exec_, "thresher::clusters::upload");
    };
    if constexpr (sizeof(Real) == 8) {
      copy(map);
    } else {
      copy({map.begin(), map.end()});
    }
  }

  std::vector<double> download(Real const* map) const {
    auto values = fetch_map(exec_, map, pixels_);
    if constexpr (sizeof(Real) == 8) {
      return values;
    } else {
      return {values.begin(), values.end()};
    }
  }

  PixelArrays<Real> arrays(int which) const {
    Real* const first = states_[which].data();
    return {first, first + pixels_, first + 2 * Index{pixels_}, first + 3 * Index{pixels_}};
  }

  /// Enqueues the unscrambling, if there is a pixel map, and says where the kernels then find the samples.
  SampleStack<Real> source_of(RawFrames const& frames) const {
    RawFrames const ordered = unscramble_(exec_, frames);
    // JUNGFRAU's lowest gain counts downwards, so none of its measurements has every bit set.
    int const least_padding = stages_.size() > 0 ? 1 : ordered.least_padding;
    return {static_cast<char const*>(ordered.data), ordered.frame_bytes(), ordered.type, least_padding, origin_.data()};
  }

  TrackLaunch<Real> launch_of(RawFrames const& frames, Index first, TrackOutput const& output) const {
    SampleStack<Real> const source = source_of(frames);
    return {.source = source,
            .stages = stages_.size() > 0 ? reinterpret_cast<SwitchedStages const*>(stages_.data()) : nullptr,
            .lowest_unusual = stages_.size() > 0 ? 1U << stage_shift : source.all_ones(),
            .frames = static_cast<int>(frames.count),
            .frames_in_memory = static_cast<int>(frames.count),
            .rows = options_.rows,
            .cols = options_.cols,
            .tiling = tiling_,
            .average = Averaging<Real>(options_.pedestal_frames),
            .sigma_squared = static_cast<Real>(options_.sigma * options_.sigma),
            .interval = options_.pedestal_interval,
            .place = place_,
            .fixed_noise = options_.fixed_noise,
            .in = arrays(0),
            .out = arrays(1),
            .values = is_gpu<Exec> ? static_cast<Real*>(output.values) + first * pixels_ : nullptr,
            .lists = output.lists,
            .first_frame = first,
            .centres = output.centres + first * output.words_per_frame,
            .words_per_frame = output.words_per_frame,
            .hits = output.hits,
            .last_quiet = output.last_quiet,
            .frames_before = output.frames_before + first};
  }

  Exec exec_;
  ClusterOptions const& options_;
  int pixels_;
  int frames_per_launch_;
  int place_;
  Mean kind_;
  int epochs_ = 1;  // stretches between refreshes that one launch may span
  Tiling tiling_{};
  Vector<Real, Exec> origin_;
  Unscrambler<Exec> unscramble_;
  Vector<double, Exec> stages_;
  std::array<Vector<Real, Exec>, 2> states_;  // the current one first
};

template <class Real, class Exec>
std::unique_ptr<Tracker<Exec>> make_tracker(Exec const& exec, ClusterOptions const& options, Pedestal const& start,
                                            Vector<double, Exec> const& stages, int frames_per_launch) {
  return std::make_unique<TrackerOf<Exec, Real>>(exec, options, start, stages, frames_per_launch);
}

}  // namespace thresher::detail
