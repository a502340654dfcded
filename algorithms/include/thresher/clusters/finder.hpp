#pragma once

// Finds photons in the frames of a charge-integrating pixel detector, as aare does. Each pixel keeps the sums S and Q
// of its samples and their squares, over the last N or so. With m = S / N, sigma^2 = max(Q / N - m^2, 0) and
// v = sample - m, and with M and T the largest v and the sum of v in the K x K window around a pixel:
//
//   v < -k sigma                    nothing happens
//   M > k sigma or T > K k sigma    a cluster is centred here if v == M
//   otherwise                       the pixel is quiet: S += sample - m, Q += sample^2 - Q / N
//
// v is 0 outside the frame, for a masked pixel and for an absent sample. A sample is absent if it is not finite, or if
// it is a receiver's padding: one of eight or more side by side that have every bit set, or any such sample
// with a pixel map or gain stages. Every backend, batch size and
// thread count gives the same bits. Wrong sizes and options throw std::invalid_argument.

#include <thresher/clusters/detail/engine.hpp>
#include <thresher/clusters/options.hpp>

#include <algorithm>
#include <memory>

namespace thresher {

/// [frame, row, column]. With a pixel map, the last two may have any shape.
template <class Sample, class Exec>
using Frames = Kokkos::View<Sample const***, Kokkos::LayoutRight, typename Exec::memory_space>;

/// In frame order, and then row by row. `Payload` is std::int32_t, std::int16_t or float.
template <class Exec, class Payload = std::int32_t>
struct Clusters {
  /// Frame f has clusters offsets[f] to offsets[f + 1] - 1.
  Vector<std::int64_t, Exec> offsets;
  /// The centre's column and row.
  Vector<std::uint16_t, Exec> x;
  Vector<std::uint16_t, Exec> y;
  /// [cluster, row, column]: v over the gain, from offset -floor(K / 2). Integers are rounded half away from 0.
  Kokkos::View<Payload***, Kokkos::LayoutRight, typename Exec::memory_space> data;
};

template <class Exec>
class ClusterFinder;

/// The workspace of one `submit`, and the home of its results: 8 bytes a pixel of `frames` (4 for a float32 state),
/// and storage for the clusters that grows as needed. Several may be in flight.
template <class Exec, class Payload = std::int32_t>
class ClusterBatch {
 public:
  ClusterBatch(ClusterFinder<Exec> const& finder, std::int64_t frames)
      : collector_(finder.engine_->make_collector(frames, detail::payload_type<Payload>())) {}

 private:
  friend class ClusterFinder<Exec>;
  std::unique_ptr<detail::Collector<Exec>> collector_;
};

/// All its work goes to the instance that it was made with. Samples are std::uint16_t, std::uint32_t or float.
template <class Exec>
class ClusterFinder {
 public:
  /// Waits.
  ClusterFinder(Exec const& exec, ClusterOptions const& options)
      : engine_(std::make_unique<detail::ClusterEngine<Exec>>(exec, options)) {}

  /// Waits for earlier work, and enqueues. The first N darks are summed, and later ones count as quiet frames. A dark
  /// that never arrived does not count: one whose samples are all absent, or all 0 among darks that mostly are not.
  /// A pixel gets no pedestal if it is absent in half of the first N, or has switched its gain in one of them.
  template <class View>
  void add_darks(View const& darks) {
    engine_->add_darks(raw(darks));
  }

  /// Enqueues the search of the next frames. They may be overwritten once that work is done.
  template <class View, class Payload>
  void submit(View const& frames, ClusterBatch<Exec, Payload>& batch) {
    engine_->submit(raw(frames), *batch.collector_);
  }

  /// Waits for that batch, and adds it to the spectrum. The Views stay valid until it is submitted again or destroyed.
  /// Throws std::overflow_error if a value does not fit an integer payload.
  template <class Payload>
  Clusters<Exec, Payload> collect(ClusterBatch<Exec, Payload>& batch) {
    auto const found = engine_->collect(*batch.collector_);
    int const size = engine_->options().size;
    using Data = decltype(Clusters<Exec, Payload>::data);
    return {found.offsets, found.x, found.y,
            Data(reinterpret_cast<Payload*>(found.data.data()), found.x.size(), size, size)};
  }

  /// Searches any number of frames, waits, and returns Views of their own.
  template <class Payload = std::int32_t, class View>
  Clusters<Exec, Payload> find(View const& frames) {
    return find_raw<Payload>(raw(frames));
  }

  // These wait.

  Pedestal pedestal() const { return engine_->pedestal(); }
  /// Takes the place of the darks. One from another interval starts with a refresh.
  void restore(Pedestal const& pedestal) { engine_->restore(pedestal); }
  Spectrum spectrum() const { return engine_->spectrum(); }
  /// The clusters centred on each pixel.
  std::vector<std::int64_t> hit_map() const { return engine_->hit_map(); }
  /// For each pixel, the frames since it was last quiet; 0 without a pedestal. One whose pedestal has stepped by more
  /// than k sigma is never quiet again.
  std::vector<std::int64_t> frames_since_quiet() const { return engine_->frames_since_quiet(); }

 private:
  template <class, class>
  friend class ClusterBatch;

  template <class View>
  static detail::RawFrames raw(View const& view) {
    using Sample = typename View::non_const_value_type;
    Frames<Sample, Exec> const& frames = view;
    auto const extent = [&](int d) { return static_cast<std::int64_t>(frames.extent(d)); };
    require(frames.span_is_contiguous(), "clusters: the frames are not contiguous");
    return {frames.data(), detail::sample_type<Sample>(), extent(0), extent(1), extent(2)};
  }

  template <class Payload>
  Clusters<Exec, Payload> find_raw(detail::RawFrames const& frames);

  std::unique_ptr<detail::ClusterEngine<Exec>> engine_;
};

}  // namespace thresher
