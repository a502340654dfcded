#pragma once

// These types say which clusters are wanted, and need no Kokkos.

#include <thresher/core/array.hpp>

#include <array>
#include <utility>

namespace thresher {

/// Clusters that were found elsewhere may have payloads of 2x2 up to this side.
inline constexpr int max_cluster_size = 32;

inline bool is_payload_type(NumberType type) {
  return type == NumberType::of<std::int32_t>() || type == NumberType::of<float>() ||
         type == NumberType::of<std::int16_t>() || type == NumberType::of<double>();
}

/// A cluster is kept if it passes each cut that is given. The cuts see it before it is reduced.
struct Selection {
  /// The sum of the payload must lie in [first, second).
  std::optional<std::pair<double, double>> energy{};
  /// This is X0, X1, Y0 and Y1. The centre must lie in columns X0 to X1 - 1 of rows Y0 to Y1 - 1.
  std::optional<std::array<std::int64_t, 4>> region{};
  /// This is a map with `noise_cols` columns. With n its value at the centre times `noise_factor`, the centre must be
  /// above n, the brightest 2x2 block around it above 2 n, and the sum above 3 n. A centre outside the map is an error.
  std::vector<double> noise{};
  std::int64_t noise_cols = 0;
  double noise_factor = 1;
  /// With 3 only the 3x3 centre of a payload is kept, with 2 that brightest block, and with 0 all of it.
  int reduce = 0;

  bool has_cuts() const { return energy || region || !noise.empty(); }

  /// Throws std::invalid_argument, naming the option and its value.
  void check() const {
    if (energy)
      require(energy->first < energy->second, "the range of energy ", energy->first, " to ", energy->second,
              " is empty");
    if (region) require((*region)[0] < (*region)[1] && (*region)[2] < (*region)[3], "the region is empty");
    require(noise.empty() || (noise_cols > 0 && std::ssize(noise) % noise_cols == 0), "the noise map has ",
            noise.size(), " values in ", noise_cols, " columns");
    require(noise_factor >= 0, "noise_factor is ", noise_factor, ", but must not be negative");
    require(reduce == 0 || reduce == 2 || reduce == 3, "clusters can be reduced to a side of 2 or 3, but not ", reduce);
  }
};

/// Says which connected pixels make a cluster of any shape.
struct ComponentOptions {
  int rows = 0;
  int cols = 0;
  /// This is each pixel's noise, in the units of the frames. A pixel whose noise is NaN takes no part.
  std::vector<double> noise{};
  /// Both thresholds are multiples of the noise.
  double seed_sigma = 5;
  double join_sigma = 3;
};

}  // namespace thresher
