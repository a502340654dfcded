#pragma once

// The centres' bits lie in raster order, in segments. Counting each segment's and scanning the counts gives every
// cluster its place, to which a team for each segment then copies the windows.

#include "clusters/types.hpp"
#include "clusters/window.hpp"
#include "clusters/window_lists.hpp"

#include <thresher/core/detail/team.hpp>

#include <cstring>
#include <limits>

namespace thresher::detail {

inline constexpr int segment_words = 128;
inline constexpr int segment_pixels = 32 * segment_words;

/// Counts the centres in each segment.
template <class Exec>
struct CountCentresKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 8;
  using TeamType = Team<Exec, threads>;
  struct Shared {};

  std::uint32_t const* centres;
  Index segments;
  std::int32_t* counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& /*unused*/) const {
    Index const segment = team.index() * TeamType::warps + team.warp();
    if (segment >= segments) return;
    int count = 0;
    THRESHER_UNROLL
    for (int w = 0; w < segment_words; w += TeamType::lanes)
      count += count_bits(centres[segment * segment_words + w + team.lane()]);
    count = team.warp_sum(count);
    if (team.lane() == 0) counts[segment] = count;
  }
};

/// Tells the host about a batch, through pinned memory.
struct GatherOutcome {
  Index clusters;
  std::uint64_t overflowed;
};

/// Holds the arguments of one launch of the GatherKernel.
struct GatherLaunch {
  void const* values;        // on a GPU
  WindowLists const* lists;  // on a CPU
  std::uint32_t const* centres;
  Index const* positions;
  double const* gain;  // or null
  int rows;
  int cols;
  int segments_per_frame;
  Index frames;

  Index capacity;  // With more clusters than this, only their number is reported.
  PayloadType payload;
  Index* offsets;
  std::uint16_t* x;
  std::uint16_t* y;
  void* data;
  double* sums;
  GatherOutcome* outcome;
};

/// Writes the coordinates, payloads and sums of each segment's clusters.
template <class Exec, class Real, int Size>
struct GatherKernel : GatherLaunch {
  static constexpr int threads = tuned<Exec>(segment_words, 1);
  static constexpr int resident = 6;
  static constexpr int area = Size * Size;
  static constexpr int chunk = 1280 / area;  // clusters staged at a time
  using TeamType = Team<Exec, threads>;

  struct Shared {
    double staged[chunk * area];
    Place places[segment_pixels];
    int sums[TeamType::warps];
  };

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    GatherKernel const self = *this;  // which no store can change
    self.gather(team, shared);
  }

  KOKKOS_FORCEINLINE_FUNCTION void gather(TeamType const& team, Shared& shared) const {
    auto const frame = static_cast<int>(team.index()) / segments_per_frame;
    auto const segment = static_cast<int>(team.index()) % segments_per_frame;
    Index const total = positions[frames * segments_per_frame];
    Index const position = positions[team.index()];
    if (segment == 0 && team.rank() == 0) offsets[frame] = position;
    if (frame == frames) {
      if (team.rank() == 0) outcome->clusters = total;
      return;
    }
    if (total > capacity) return;

    int const count = list_centres(team, shared, segment);
    for (int first = 0; first < count; first += chunk) {
      int const clusters = min(chunk, count - first);
      team.barrier();
      stage(team, shared.staged, frame, shared.places + first, clusters);
      if (gain != nullptr) divide_by_gain(team, shared.staged, shared.places + first, clusters * area);
      team.barrier();
      write_payloads(team, shared.staged, (position + first) * area, clusters * area);
      for (int c = team.rank(); c < clusters; c += threads) {
        x[position + first + c] = static_cast<std::uint16_t>(shared.places[first + c]);
        y[position + first + c] = static_cast<std::uint16_t>(shared.places[first + c] >> 16);
        sums[position + first + c] = sum_of(shared.staged + c * area);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int list_centres(TeamType const& team, Shared& shared, int segment) const {
    constexpr int mine = segment_words / threads;
    std::uint32_t const* const words = centres + team.index() * segment_words + team.rank() * mine;
    int count = 0;
    for (int w = 0; w < mine; ++w) count += count_bits(words[w]);
    auto const prefix = team.exclusive_sum(count, shared.sums);
    int next = prefix.before;
    for (int w = 0; w < mine; ++w) {
      for (std::uint32_t bits = words[w]; bits != 0; bits &= bits - 1) {
        std::uint32_t const pixel = segment * segment_pixels + (team.rank() * mine + w) * 32 + lowest_bit(bits);
        shared.places[next++] = pixel / cols << 16 | pixel % cols;
      }
    }
    return prefix.total;
  }

  /// Returns the pixel of value `i` of the staged clusters, or -1 outside the frame.
  KOKKOS_FORCEINLINE_FUNCTION int pixel_of(Place const* places, unsigned i) const {
    Place const place = places[i / area];
    unsigned const row = (place >> 16) + i % area / Size - Size / 2;
    unsigned const col = (place & 0xFFFF) + i % Size - Size / 2;
    return row < static_cast<unsigned>(rows) && col < static_cast<unsigned>(cols) ? static_cast<int>(row * cols + col)
                                                                                  : -1;
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage(TeamType const& team, double* staged, int frame, Place const* places,
                                         int clusters) const {
    if constexpr (is_gpu<Exec>) {
      constexpr int depth = 10;
      Real const* const v = static_cast<Real const*>(values) + Index{frame} * rows * cols;
      int const count = clusters * area;
      for (int start = team.rank(); start < count; start += depth * threads) {
        // All of a thread's loads start together.
        double loaded[depth];
        repeat<depth>([&](int k) {
          int const p = start + k * threads < count ? pixel_of(places, start + k * threads) : -1;
          loaded[k] = p < 0 ? 0 : v[p];
        });
        repeat<depth>([&](int k) {
          if (start + k * threads < count) staged[start + k * threads] = loaded[k];
        });
      }
    } else {
#ifndef __CUDA_ARCH__
      double const* windows[chunk];
      lists->locate(frame, places, clusters, windows);
      for (int c = 0; c < clusters; ++c) std::memcpy(staged + c * area, windows[c], sizeof(double) * area);
#endif
    }
  }

  /// Each thread takes the values that it has staged.
  KOKKOS_FORCEINLINE_FUNCTION void divide_by_gain(TeamType const& team, double* staged, Place const* places,
                                                  int count) const {
    for (int i = team.rank(); i < count; i += threads) {
      if (int const p = pixel_of(places, i); p >= 0) staged[i] /= gain[p];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static double sum_of(double const* window) {
    double total = 0;
    repeat<Size>([&](int row) {
      total += windows_along<Size, 1, double>([&](int i) { return window[row * Size + i]; }).sum[0];
    });
    return total;
  }

  KOKKOS_FORCEINLINE_FUNCTION void write_payloads(TeamType const& team, double const* staged, Index first,
                                                  int count) const {
    if (payload == PayloadType::int32) write_rounded<std::int32_t>(team, staged, first, count);
    if (payload == PayloadType::int16) write_rounded<std::int16_t>(team, staged, first, count);
    if (payload != PayloadType::float32) return;
    float* const out = static_cast<float*>(data) + first;
    for (int i = team.rank(); i < count; i += threads) out[i] = static_cast<float>(staged[i]);
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void write_rounded(TeamType const& team, double const* staged, Index first,
                                                 int count) const {
    constexpr double just_under_half = 0.49999999999999994;
    T* const out = static_cast<T*>(data) + first;
    int misfits = 0;
    for (int i = team.rank(); i < count; i += threads) {
      double const shifted = staged[i] + ::copysign(just_under_half, staged[i]);
      int const fits =
          int{shifted > std::numeric_limits<T>::min() - 1.0} & int{shifted < std::numeric_limits<T>::max() + 1.0};
      out[i] = static_cast<T>(static_cast<std::int32_t>(fits != 0 ? shifted : 0));
      misfits += 1 - fits;
    }
    if (misfits != 0) store_relaxed(outcome->overflowed, 1);
  }
};

}  // namespace thresher::detail
