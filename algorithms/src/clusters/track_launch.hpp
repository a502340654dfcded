#pragma once

// These types carry data into and out of the TrackKernel.

#include "clusters/pixel.hpp"
#include "clusters/window_lists.hpp"

namespace thresher::detail {

/// Holds G1's and G2's calibration for one pixel: v = (value - pedestal) scale, in G0's units.
struct SwitchedStages {
  double pedestal[2];
  double scale[2];
};

inline constexpr int max_frames_per_launch = 32;

/// Holds the arguments of one launch of the TrackKernel.
template <class Real>
struct TrackLaunch {
  SampleStack<Real> source;
  SwitchedStages const* stages;  // or null
  std::uint32_t lowest_unusual;  // A lower sample is no padding, and has not switched its gain.
  int frames;
  int frames_in_memory;  // these, and some of the next launch
  int rows;
  int cols;
  Tiling tiling;

  Averaging<Real> average;
  Real sigma_squared;
  int interval;
  int place;  // in the interval, of the first frame
  bool fixed_noise;
  // Halos are read while tiles are written, so the state alternates between two sets of arrays.
  PixelArrays<Real> in;
  PixelArrays<Real> out;

  Real* values;        // on a GPU
  WindowLists* lists;  // on a CPU
  Index first_frame;   // in the batch
  std::uint32_t* centres;
  Index words_per_frame;
  Index* hits;
  Index* last_quiet;  // counted from 1
  Index frames_before;
};

/// A launch notes two things of each pixel in one word: a bit for each frame in which it was a centre, and above those
/// the last frame in which it was quiet, counted from 1. On a CPU the word is as wide as a SIMD lane.
template <class Exec, class Real, Mean Kind>
struct FrameMarks {
  static constexpr bool wide = is_gpu<Exec> ? Kind == Mean::held : sizeof(Real) == 8;
  static constexpr int frames = wide ? max_frames_per_launch : 24;
  using Word = std::conditional_t<wide, std::uint64_t, std::uint32_t>;
  static constexpr Word centre_bits = (Word{1} << frames) - 1;

  KOKKOS_FORCEINLINE_FUNCTION static Word marked(Word word, int f, bool centre, bool quiet) {
    word |= centre ? 1U << f : 0;
    return quiet ? (word & centre_bits) | static_cast<Word>(f + 1) << frames : word;
  }

  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t centres(Word word) {
    return static_cast<std::uint32_t>(word & centre_bits);
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index last_quiet(Word word) { return static_cast<Index>(word >> frames); }
};

}  // namespace thresher::detail
