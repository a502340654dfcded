#pragma once

// Eta says how a photon's charge is shared between pixels. Under even light, positions within a pixel are uniform, so
// the cumulative distribution of eta is the position. These types describe that distribution, and need no Kokkos.

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace thresher {

/// The block is the brightest 2x2 corner of a payload's 3x3 centre, or the first such. Eta y is the same down the
/// columns as eta x is along the rows, and a ratio whose denominator is 0 is 0.
enum class EtaKind : std::uint8_t {
  /// This is right / (left + right), in the block's row that holds the centre. The energy is the block's sum.
  eta2,
  /// This is the block's right column over its sum, which is the energy.
  full_eta2,
  /// This is (right column - left column) over the 3x3 sum, which is the energy.
  eta3,
  /// This is (right - left) over the sum of the middle row. The energy is the 3x3 sum.
  cross_eta3,
};

inline constexpr std::array<char const*, 4> eta_names{"eta2", "full_eta2", "eta3", "cross_eta3"};
/// Throws std::invalid_argument for any other name.
EtaKind eta_named(std::string_view name);
constexpr bool uses_block(EtaKind kind) { return kind == EtaKind::eta2 || kind == EtaKind::full_eta2; }

/// Is a histogram of eta x, eta y and energy. All its bins are [low, high).
struct FlatField {
  static constexpr std::int64_t max_bins = 1 << 26;
  static constexpr std::int64_t max_windows = 256;

  EtaKind kind = EtaKind::eta2;
  /// Both etas have these equal bins.
  std::int64_t bins = 200;
  double low = uses_block(kind) ? -0.5 : -1;
  double high = uses_block(kind) ? 1.5 : 1;
  /// These are the edges of the windows of energy. They rise, and may be infinite.
  std::vector<double> windows{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  /// This is [eta x, eta y, window], or empty before the first cluster.
  std::vector<std::int64_t> counts{};

  std::int64_t size() const { return bins * bins * (std::ssize(windows) - 1); }
  /// Throws std::invalid_argument, naming the option and its value.
  void check() const;

  /// Returns u and v as [eta x, eta y, window, 2]. u is the counts summed up along eta x, less the first, and scaled to
  /// end at 1; v is the same along eta y. With the Rosenblatt transform, u comes from the counts summed over eta y.
  std::vector<double> positions(bool rosenblatt) const;
};

/// Says how photons are placed, and in what image they are counted.
struct Interpolation {
  static constexpr std::int64_t max_bins = 1 << 28;

  FlatField flat{};
  bool rosenblatt = false;
  /// These are the frame's. If both are 0, there is no image.
  int rows = 0;
  int cols = 0;
  /// The image has this many bins along each side of a pixel, from 1 to 64.
  int subpixels = 4;
  /// The image has a plane for each of these windows of energy, or else for each of the flat field's.
  std::vector<double> windows{};

  std::vector<double> const& image_windows() const { return windows.empty() ? flat.windows : windows; }
  std::int64_t image_size() const { return (std::ssize(image_windows()) - 1) * rows * cols * subpixels * subpixels; }
  /// Throws std::invalid_argument, naming the option and its value.
  void check() const;
};

/// Counts photons by where they fell.
struct SubpixelImage {
  /// This is [window, row, column].
  std::vector<std::int64_t> counts;
  /// These have no position, since their eta or their energy lies outside the flat field's bins.
  std::int64_t outside_flat = 0;
  /// These lie beyond the edge of the frame, or in none of the image's windows.
  std::int64_t outside_image = 0;
};

}  // namespace thresher
