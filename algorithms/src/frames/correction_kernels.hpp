#pragma once

// These kernels find each block's common mode, and correct the frames.

#include "clusters/pixel.hpp"

#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/detail/team.hpp>
#include <thresher/frames/correction.hpp>
#include <thresher/frames/detail/copy_past_cache.hpp>

#include <bit>

namespace thresher::detail {

inline constexpr std::uint32_t stage_values = (1U << stage_shift) - 1;

/// The top bits 00, 01 and 11 are G0, G1 and G2. Bits 10 are no stage; aare reads them as G0.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t stage_of(std::uint32_t bits) { return (bits >> 14 & 1) << (bits >> 15); }

/// Holds the arguments that the two kernels of a correction share.
struct CorrectionLaunch {
  SampleStack<float> source;
  int stored_cols;
  int frames;
  int rows;
  int cols;
  bool has_stages;
  std::int32_t const* map;  // or null
  float const* pedestal;
  float const* gain;
  int block_rows;
  int block_cols;
  int blocks;  // or 0, without a common mode
  std::int32_t const* block_of;
  std::int32_t* keys;
  float* modes;

  /// Describes one pixel of one frame.
  struct Sample {
    int place;  // in the stored frame
    std::uint32_t bits;
    int plane;     // where its stage starts in the pedestal and the gain
    float signal;  // which is absent for padding
  };

  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION Sample read(int f, int pixel) const {
    int const place = map == nullptr ? pixel : map[pixel];
    std::uint32_t const bits = sample_bits<Type>(source.frame(f), place);
    if (bits == source.all_ones() && source.is_padding(f, place, stored_cols)) return {place, bits, 0, absent<float>};
    int const plane = has_stages ? static_cast<int>(stage_of(bits)) * rows * cols : 0;
    return {place, bits, plane, sample_value<Type>(has_stages ? bits & stage_values : bits, pedestal[plane + pixel])};
  }

  KOKKOS_FORCEINLINE_FUNCTION float mode_of(int f, int pixel) const {
    return blocks == 0 ? 0 : modes[Index{f} * blocks + block_of[pixel]];
  }
};

/// Finds the median of a block, bit by bit, by counting the samples below a guess. That needs no sorting and no branch.
template <class Exec>
struct CommonModeKernel : CorrectionLaunch {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int resident = 8;
  using TeamType = Team<Exec, threads>;
  struct Shared {
    int sums[2][TeamType::warps];
  };

  /// Turns the bits of a float into an integer that orders as the float does, or back.
  KOKKOS_FORCEINLINE_FUNCTION static std::int32_t ordered(std::int32_t bits) {
    return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
  }

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    CorrectionLaunch const self = *this;  // which no store can change
    auto const f = static_cast<int>(team.index() / blocks);
    auto const block = static_cast<int>(team.index() % blocks);
    auto const across = static_cast<int>(divide_up(cols, block_cols));
    int const top = block / across * block_rows;
    int const left = block % across * block_cols;
    int const height = min(block_rows, rows - top);
    int const width = min(block_cols, cols - left);
    int const size = height * width;
    // A thread reads only the keys that it has written.
    std::int32_t* const own = keys + (Index{f} * rows + top) * cols + left * height;

    int count = 0;
    with_sample_type(source.type, [&](auto type) {
      int row = team.rank() / width;
      int col = team.rank() % width;
      int const rows_on = threads / width;
      int const cols_on = threads % width;
      for (int i = team.rank(); i < size; i += threads, row += rows_on, col += cols_on) {
        if (col >= width) {
          col -= width;
          ++row;
        }
        Sample const sample = self.read<decltype(type)::value>(f, (top + row) * self.cols + left + col);
        bool const is_used = sample.plane == 0 && is_present(sample.signal);
        own[i] = is_used ? ordered(same_bits<std::int32_t>(sample.signal)) : std::numeric_limits<std::int32_t>::max();
        count += is_used ? 1 : 0;
      }
    });
    int const used = team.exclusive_sum(count, shared.sums[0]).total;

    std::int32_t median = std::numeric_limits<std::int32_t>::min();
    for (int bit = 31; bit >= 0; --bit) {
      auto const guess = static_cast<std::int32_t>(static_cast<std::uint32_t>(median) + (1U << bit));
      int below = 0;
      for (int i = team.rank(); i < size; i += threads) below += own[i] < guess ? 1 : 0;
      if (team.exclusive_sum(below, shared.sums[bit % 2]).total <= (used - 1) / 2) median = guess;
    }
    if (team.rank() == 0) modes[team.index()] = used < CommonMode::least_pixels ? 0 : same_bits<float>(ordered(median));
  }
};

/// Writes a tile of a few frames, as energies or as raw samples.
template <class Exec>
struct CorrectKernel : CorrectionLaunch {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  static constexpr int tile = 1024;
  static constexpr int depth = tuned<Exec>(1, 16);  // frames for which a tile's maps stay in the cache
  static constexpr int few_switched = tile / 32;    // samples of a tile, which a CPU takes one by one
  struct Shared {};

  void* out;
  bool stays_raw;
  /// Says that the energies would not stay in a CPU's cache anyway.
  bool passes_cache;

  KOKKOS_FUNCTION Index tiles() const { return divide_up(Index{rows} * cols, tile); }

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    CorrectKernel const self = *this;  // which no store can change
    int const first = static_cast<int>(team.index() / tiles()) * depth;
    int const begin = static_cast<int>(team.index() % tiles()) * tile;
    int const end = min(begin + tile, rows * cols);
    with_sample_type(source.type, [&](auto type) {
      for (int f = first; f < min(first + depth, self.frames); ++f) {
        self.stays_raw ? self.template write_raw<decltype(type)::value>(f, begin + team.rank(), end)
                       : self.template store_energies<decltype(type)::value>(f, begin + team.rank(), end);
      }
    });
#ifndef __CUDA_ARCH__
    finish_copies_past_cache();
#endif
  }

  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION void store_energies(int f, int begin, int end) const {
    float* const to = static_cast<float*>(out) + Index{f} * rows * cols + begin;
#ifdef __CUDA_ARCH__
    write_energies<Type>(f, begin, end, to);
#else
    alignas(64) float nearby[tile];
    write_energies<Type>(f, begin, end, passes_cache ? nearby : to);
    if (passes_cache) copy_past_cache(to, nearby, sizeof(float) * (end - begin));
#endif
  }

  /// `to` is the place of pixel `begin`.
  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION void write_energies(int f, int begin, int end, float* to) const {
    std::uint32_t lowest_unusual = 0;
    for (int p = begin; !is_gpu<Exec> && map == nullptr && f + 1 < frames && p < end; p += 16)
      prefetch(source.frame(f + 1) + p * sizeof(SampleBits<Type>));
    if (!is_gpu<Exec> && map == nullptr && blocks == 0) {
      // The usual sample takes a loop that vectorises, and padding a second one.
      lowest_unusual = source.all_ones();
      SampleBits<Type> highest = 0;
      auto const each = [&](auto const& energy_of) {
        THRESHER_INDEPENDENT
        for (int p = begin; p < end; ++p) to[p - begin] = energy_of(p, sample_bits<Type>(source.frame(f), p));
      };
      auto const* const samples = reinterpret_cast<SampleBits<Type> const*>(source.frame(f));
      std::uint16_t switched = 0;
      for (int p = begin; p < end; ++p) {
        highest = max(highest, samples[p]);
        switched += samples[p] > stage_values ? 1 : 0;
      }
      if (!has_stages || switched <= few_switched) {
        each([&](int p, std::uint32_t bits) { return sample_value<Type>(bits, pedestal[p]) / gain[p]; });
        if (has_stages && switched > 0) return mend_switched(f, begin, end, to);
      } else {
        each([&, pixels = Index{rows} * cols](int p, std::uint32_t bits) {
          auto const own = [&](float const* maps) {
            float const stages[3] = {maps[p], maps[pixels + p], maps[2 * pixels + p]};
            float const later = (bits & 2U << stage_shift) != 0 ? stages[2] : stages[1];
            return (bits & 1U << stage_shift) != 0 ? later : stages[0];
          };
          return sample_value<Type>(bits & stage_values, own(pedestal)) / own(gain);
        });
      }
      if (highest < lowest_unusual) return;
    }
    for (int p = begin; p < end; p += threads) {
      if (lowest_unusual > 0 && sample_bits<Type>(source.frame(f), p) < lowest_unusual) continue;
      to[p - begin] = energy_at<Type>(f, p);
    }
  }

  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION float energy_at(int f, int p) const {
    Sample const sample = read<Type>(f, p);
    return (sample.signal - (sample.plane == 0 ? mode_of(f, p) : 0)) / gain[sample.plane + p];
  }

  /// Writes the few samples again that are not in G0. It lists them four at a time, since a branch could not be
  /// foreseen.
  KOKKOS_FORCEINLINE_FUNCTION void mend_switched([[maybe_unused]] int f, [[maybe_unused]] int begin,
                                                 [[maybe_unused]] int end, [[maybe_unused]] float* to) const {
#ifndef __CUDA_ARCH__
    auto const stage_bits = [frame = source.frame(f)](int p) {
      std::uint64_t four = 0;
      std::memcpy(&four, frame + Index{2} * p, sizeof four);
      return four & 0xC000'C000'C000'C000;
    };
    auto const mend = [&](int p) { to[p - begin] = energy_at<SampleType::uint16>(f, p); };
    int places[tile / 4];
    int count = 0;
    int p = begin;
    for (; p + 4 <= end; p += 4) {
      places[count] = p;
      count += stage_bits(p) != 0 ? 1 : 0;
    }
    for (; p < end; ++p) mend(p);
    for (int i = 0; i < count; ++i) {
      for (std::uint64_t bits = stage_bits(places[i]); bits != 0; bits &= bits - 1)
        mend(places[i] + std::countr_zero(bits) / 16);
    }
#endif
  }

  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION void write_raw(int f, int begin, int end) const {
    auto* const to = reinterpret_cast<SampleBits<Type>*>(static_cast<char*>(out) + f * source.frame_bytes);
    std::uint32_t const highest = has_stages ? stage_values : source.all_ones() - 1;
    for (int p = begin; p < end; p += threads) {
      int const place = map == nullptr ? p : map[p];
      std::uint32_t bits = sample_bits<Type>(source.frame(f), place);
      if (Type == SampleType::float32) {
        bits = same_bits<std::uint32_t>(same_bits<float>(bits) - mode_of(f, p));
      } else if (bits <= highest) {
        bits = static_cast<std::uint32_t>(min<double>(max(bits - ::rint(double{mode_of(f, p)}), 0.0), highest));
      }
      to[place] = static_cast<SampleBits<Type>>(bits);
    }
  }
};

}  // namespace thresher::detail
