#include <thresher/core/check.hpp>
#include <thresher/sht/coordinates.hpp>

#include <cmath>

namespace thresher::sht {
namespace {

/// Returns `a` times the transpose of `b`.
RotationMatrix times_transposed(RotationMatrix const& a, RotationMatrix const& b) {
  RotationMatrix product{};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) product[i] += a[i / 3 * 3 + k] * b[i % 3 * 3 + k];
  }
  return product;
}

/// The numbers are those that astropy gives for its frames `galactic` and `fk5`.
RotationMatrix from_ecliptic(char frame) {
  if (frame == 'G') {
    return {-5.4875634866282955e-02, -9.9382135238917235e-01, -9.6476858538084909e-02,
            4.9410952885789594e-01,  -1.1099097203832753e-01, 8.6228578651037424e-01,
            -8.6766608680404678e-01, -3.5165514701401834e-04, 4.9714730025296094e-01};
  }
  if (frame == 'C') {
    return {9.9999999999999056e-01, -8.6513146001637118e-08, -9.8385834649956543e-08,
            4.0238655393252800e-08, 9.1748216829165030e-01,  -3.9777691092728013e-01,
            1.2468018087495808e-07, 3.9777691092727269e-01,  9.1748216829164642e-01};
  }
  require(frame == 'E', "the coordinates are '", frame, "', but must be G, E or C");
  return {1, 0, 0, 0, 1, 0, 0, 0, 1};
}

}  // namespace

EulerAngles EulerAngles::of(RotationMatrix const& matrix) {
  RotationMatrix const& r = matrix;
  RotationMatrix const square = times_transposed(r, r);
  for (int i = 0; i < 9; ++i)
    require(std::abs(square[i] - (i % 4 == 0 ? 1 : 0)) <= 1e-5, "the matrix is not a rotation");
  require(
      r[0] * (r[4] * r[8] - r[5] * r[7]) + r[1] * (r[5] * r[6] - r[3] * r[8]) + r[2] * (r[3] * r[7] - r[4] * r[6]) > 0,
      "the matrix is a reflection, and not a rotation");
  // Near theta = 0 or pi, phi is ill defined. psi comes from what is left after undoing phi, and so makes up for that.
  double const phi = std::atan2(r[5], r[2]);
  double const sine = std::sin(phi);
  double const cosine = std::cos(phi);
  return {std::atan2(cosine * r[3] - sine * r[0], cosine * r[4] - sine * r[1]),
          std::atan2(std::hypot(r[2], r[5]), r[8]), phi};
}

EulerAngles EulerAngles::between(char from, char to) {
  return of(times_transposed(from_ecliptic(to), from_ecliptic(from)));
}

}  // namespace thresher::sht
