#pragma once

// The finder finds photons in the frames of a charge-integrating pixel detector, as aare does. Each pixel keeps the
// sums S and Q of its samples and their squares, over the last N or so. With m = S / N, sigma^2 = max(Q / N - m^2, 0)
// and v = sample - m, and with M and T the largest v and the sum of v in the K x K window around a pixel:
//
//   v < -k sigma                    nothing happens
//   M > k sigma or T > K k sigma    a cluster is centred here if v == M
//   otherwise                       the pixel is quiet: S += sample - m, Q += sample^2 - Q / N
//
// v is 0 outside the frame, for a masked pixel and for an absent sample. A sample is absent if it is not finite, or if
// it is a receiver's padding: one of eight or more side by side that have every bit set, or any such sample
// with a pixel map or gain stages. Every backend, batch size and
// thread count gives the same bits. Wrong sizes and options throw std::invalid_argument.

#include <thresher/clusters/options.hpp>
#include <thresher/core/array.hpp>
#include <thresher/core/views.hpp>

#include <algorithm>
#include <memory>
#include <optional>

namespace thresher {

namespace detail {

template <class Exec>
class Collector;

/// Caps the frames in one kernel launch, so that benchmarks can show what longer launches gain.
struct LaunchLimit {
  int frames = 32;
};

}  // namespace detail

/// A stack of frames is [frame, row, column]. With a pixel map, the last two may have any shape.
template <class Sample, class Exec>
using Frames = Kokkos::View<Sample const***, Kokkos::LayoutRight, typename Exec::memory_space>;

/// Clusters come in frame order, and then row by row. `Payload` is std::int32_t, std::int16_t or float.
template <class Exec, class Payload = std::int32_t>
struct Clusters {
  /// Frame f has clusters offsets[f] to offsets[f + 1] - 1.
  Vector<std::int64_t, Exec> offsets;
  /// These are the centre's column and row.
  Vector<std::uint16_t, Exec> x;
  Vector<std::uint16_t, Exec> y;
  /// This is [cluster, row, column], and holds v over the gain, from offset -floor(K / 2). Integers are rounded half
  /// away from 0.
  Kokkos::View<Payload***, Kokkos::LayoutRight, typename Exec::memory_space> data;
};

/// Holds the same as Clusters, in the same memory, for a caller that chooses the payload at run time.
struct ClusterArrays {
  Array offsets;
  Array x;
  Array y;
  Array data;
};

template <class Exec>
class ClusterFinder;

/// A batch is the workspace of one `submit`, and the home of its results. It takes 8 bytes a pixel of `frames` (4 for a
/// float32 state), and storage for the clusters that grows as needed. Several may be in flight.
template <class Exec>
class AnyClusterBatch {
 public:
  /// `payload` is int32, int16 or float32. Without one, the clusters have no data, but still count in the spectrum.
  AnyClusterBatch(ClusterFinder<Exec> const& finder, std::int64_t frames, std::optional<NumberType> payload);
  AnyClusterBatch(AnyClusterBatch&&) noexcept;
  AnyClusterBatch& operator=(AnyClusterBatch&&) noexcept;
  ~AnyClusterBatch();

  /// Returns the most frames that it takes.
  std::int64_t capacity() const;

 private:
  friend class ClusterFinder<Exec>;
  std::unique_ptr<detail::Collector<Exec>> collector_;
};

/// This is a batch whose payload is known at compile time, so that its results are Views.
template <class Exec, class Payload = std::int32_t>
class ClusterBatch : public AnyClusterBatch<Exec> {
  static_assert(std::is_same_v<Payload, std::int16_t> || std::is_same_v<Payload, std::int32_t> ||
                std::is_same_v<Payload, float>);

 public:
  ClusterBatch(ClusterFinder<Exec> const& finder, std::int64_t frames)
      : AnyClusterBatch<Exec>(finder, frames, NumberType::of<Payload>()) {}
};

/// Tracks the pedestal and finds the clusters. All its work goes to the instance that it was made with. It takes
/// frames of uint16, uint32 or float32 in that instance's memory, as Views or as Arrays.
template <class Exec>
class ClusterFinder {
 public:
  /// Waits.
  ClusterFinder(Exec const& exec, ClusterOptions const& options, detail::LaunchLimit limit = {});
  ClusterFinder(ClusterFinder&&) noexcept;
  ClusterFinder& operator=(ClusterFinder&&) noexcept;
  ~ClusterFinder();

  ClusterOptions const& options() const;
  /// Returns the frames in a batch that hides the launches on a GPU, and stays in the cache on a CPU.
  std::int64_t usual_batch() const;

  /// Waits for earlier work, and enqueues. The first N darks are summed, and later ones count as quiet frames. A dark
  /// that never arrived does not count: one whose samples are all absent, or all 0 among darks that mostly are not.
  /// A pixel gets no pedestal if it is absent in half of the first N, or has switched its gain in one of them.
  void add_darks(Array const& darks, Padding padding = Padding::stretches);
  /// Counts the darks that were left out because they never arrived.
  std::int64_t blank_darks() const;

  /// Enqueues the search of the next frames. They may be overwritten once that work is done.
  void submit(Array const& frames, AnyClusterBatch<Exec>& batch, Padding padding = Padding::stretches);
  /// Waits for that batch, and adds it to the spectrum. The results stay valid until it is submitted again or
  /// destroyed. Throws std::overflow_error if a value does not fit an integer payload.
  ClusterArrays collect(AnyClusterBatch<Exec>& batch);

  // The next three do the same with Views.

  template <class View>
  void add_darks(View const& darks) {
    add_darks(array_of(darks), Padding::stretches);
  }

  template <class View, class Payload>
  void submit(View const& frames, ClusterBatch<Exec, Payload>& batch) {
    submit(array_of(frames), batch, Padding::stretches);
  }

  template <class Payload>
  Clusters<Exec, Payload> collect(ClusterBatch<Exec, Payload>& batch) {
    auto const [offsets, x, y, data] = collect(static_cast<AnyClusterBatch<Exec>&>(batch));
    using Data = decltype(Clusters<Exec, Payload>::data);
    return {Vector<std::int64_t, Exec>(static_cast<std::int64_t*>(offsets.data), offsets.size()),
            Vector<std::uint16_t, Exec>(static_cast<std::uint16_t*>(x.data), x.size()),
            Vector<std::uint16_t, Exec>(static_cast<std::uint16_t*>(y.data), y.size()),
            Data(static_cast<Payload*>(data.data), data.shape[0], data.shape[1], data.shape[2])};
  }

  /// Takes any number of frames through a batch that it makes for this call alone. Waits, and returns Views of their
  /// own.
  template <class Payload = std::int32_t, class View>
  Clusters<Exec, Payload> find(View const& frames) {
    Array const array = array_of(frames);
    ClusterBatch<Exec, Payload> batch(*this, std::clamp<std::int64_t>(array.shape[0], 1, usual_batch()));
    return find_joined<Payload>(array, batch);
  }

  // All the rest wait.

  Pedestal pedestal() const;
  /// Takes the place of the darks. A pedestal from another interval starts with a refresh.
  void restore(Pedestal const& pedestal);
  /// Forgets all darks and frames, as if the finder were new. Its batches still serve.
  void reset();
  Spectrum spectrum() const;
  /// Counts the clusters that are centred on each pixel.
  std::vector<std::int64_t> hit_map() const;
  /// Counts each pixel's frames since it was last quiet, which is 0 without a pedestal. A pixel whose pedestal has
  /// stepped by more than k sigma is never quiet again.
  std::vector<std::int64_t> frames_since_quiet() const;

 private:
  friend class AnyClusterBatch<Exec>;
  struct State;

  template <class View>
  static Array array_of(View const& view) {
    using Sample = typename View::non_const_value_type;
    static_assert(std::is_same_v<Sample, std::uint16_t> || std::is_same_v<Sample, std::uint32_t> ||
                  std::is_same_v<Sample, float>);
    Frames<Sample, Exec> const& frames = view;
    auto const extent = [&](int d) { return static_cast<std::int64_t>(frames.extent(d)); };
    require(frames.span_is_contiguous(), "clusters: the frames are not contiguous");
    return {const_cast<Sample*>(frames.data()), NumberType::of<Sample>(), {extent(0), extent(1), extent(2)}};
  }

  template <class Payload>
  Clusters<Exec, Payload> find_joined(Array const& frames, AnyClusterBatch<Exec>& batch);

  std::unique_ptr<State> state_;
};

}  // namespace thresher
