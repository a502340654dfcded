#pragma once

// These functions describe rotations of the sky, on the host and without Kokkos.

#include <array>

namespace thresher::sht {

/// Is a 3 x 3 matrix, row by row. It takes the direction of a feature to the one that it has afterwards.
using RotationMatrix = std::array<double, 9>;

/// Turns the sky by psi about z, then by theta about the fixed y, and then by phi about the fixed z, in radians.
struct EulerAngles {
  /// Throws std::invalid_argument unless `matrix` is a rotation, to within 1e-5.
  static EulerAngles of(RotationMatrix const& matrix);
  /// Goes from one of the frames G (Galactic), E (mean ecliptic of J2000) and C (equatorial, FK5 at J2000) to another,
  /// as healpy's `Rotator` does.
  static EulerAngles between(char from, char to);

  double psi = 0;
  double theta = 0;
  double phi = 0;
};

}  // namespace thresher::sht
