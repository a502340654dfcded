#pragma once

// These types say how raw frames become energies, and need no Kokkos. Per-pixel arrays lie row by row.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace thresher {

/// Throws std::invalid_argument unless each side is from 1 to 65536, and there are at most 2^28 pixels.
void check_frame_shape(std::int64_t rows, std::int64_t cols);

/// The pixels of a block share an offset that changes from frame to frame. It is taken to be the median of their
/// samples less the pedestal, or the lower of the two in the middle. Samples that are absent or have switched their
/// gain neither count nor are changed, and a block with fewer than `least_pixels` others stays as it is.
struct CommonMode {
  static constexpr int least_pixels = 8;

  /// The blocks tile the frame from its corner. A side of 0 stands for the frame's.
  int rows = 0;
  int cols = 0;

  /// Takes "row", "column", "frame" or a block such as "256x64", and throws std::invalid_argument for other text.
  static CommonMode parse(std::string_view text);
  /// Returns the size of a whole block in frames of that shape.
  CommonMode within(int frame_rows, int frame_cols) const;
};

/// A corrected sample is (value - pedestal - common mode) / gain.
struct Correction {
  int rows = 0;
  int cols = 0;
  /// This is one plane, or three for JUNGFRAU, whose samples then have their stage in the top two bits. A pixel is NaN
  /// in the result wherever its pedestal is.
  std::vector<double> pedestal{};
  /// This is in ADU per keV, with as many planes. Without it the result is in ADU, and a gain of 0 gives NaN.
  std::vector<double> gain{};
  /// For a scrambled readout, this says where in a stored frame each pixel's sample lies.
  std::vector<std::int64_t> pixel_map{};
  std::optional<CommonMode> common_mode{};

  bool has_stages() const { return std::ssize(pedestal) == std::int64_t{3} * rows * cols; }
  /// Throws std::invalid_argument, naming the option and its value.
  void check() const;
};

/// Holds what a JUNGFRAU's darks show in each of its three stages. Each array is [3, rows, cols].
struct StagePedestals {
  /// These are the mean and the standard deviation of the values, and NaN without a sample.
  std::vector<double> mean;
  std::vector<double> noise;
  std::vector<std::int64_t> samples;
};

/// Says for each pixel of a detector where in a stored frame its sample lies.
struct PixelMap {
  static constexpr std::array<char const*, 4> names{"moench03", "moench05", "moench05_1g", "moench05_old"};

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<std::int64_t> places{};

  /// Returns nothing for a name that is not one of `names`, in any letter case.
  static std::optional<PixelMap> named(std::string_view name);
};

}  // namespace thresher
