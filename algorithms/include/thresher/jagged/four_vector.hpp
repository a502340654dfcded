#pragma once

// These functions do kinematics in double, with angles in radians. All work in kernels and on the host.

#include <thresher/core/detail/elementary.hpp>

#include <numbers>

namespace thresher::jagged {

/// Returns the angle from `phi2` to `phi1`, in [-pi, pi).
KOKKOS_FORCEINLINE_FUNCTION double dphi(double phi1, double phi2) {
  constexpr double pi = std::numbers::pi;
  double const difference = phi1 - phi2;
  return difference - 2 * pi * detail::math::floor((difference + pi) * (0.5 / pi));
}

KOKKOS_FORCEINLINE_FUNCTION double dr(double eta1, double phi1, double eta2, double phi2) {
  double const across = dphi(phi1, phi2);
  return detail::math::sqrt((eta1 - eta2) * (eta1 - eta2) + across * across);
}

/// Returns sqrt(2 pt1 pt2 (1 - cos dphi)), in a form that loses no digits at small angles.
KOKKOS_FORCEINLINE_FUNCTION double transverse_mass(double pt1, double phi1, double pt2, double phi2) {
  return 2 * detail::math::sqrt(pt1 * pt2) * detail::math::fabs(detail::math::sin(0.5 * (phi1 - phi2)));
}

/// Holds a particle's momentum and energy.
struct alignas(16) FourVector {
  double px, py, pz, energy;

  /// A negative mass counts as its magnitude.
  KOKKOS_FORCEINLINE_FUNCTION static FourVector of(double pt, double eta, double phi, double mass) {
    return of_rising(pt, detail::math::exp(eta), phi, mass);
  }

  /// Takes exp(eta), which is half the work of sinh, and as exact beside pt.
  KOKKOS_FORCEINLINE_FUNCTION static FourVector of_rising(double pt, double rising, double phi, double mass) {
    double const pz = 0.5 * pt * (rising - 1 / rising);
    return {pt * detail::sine(0.5 * std::numbers::pi - phi), pt * detail::sine(phi), pz,
            detail::math::sqrt(pt * pt + pz * pz + mass * mass)};
  }

  KOKKOS_FORCEINLINE_FUNCTION FourVector operator+(FourVector const& other) const {
    return {px + other.px, py + other.py, pz + other.pz, energy + other.energy};
  }

  KOKKOS_FORCEINLINE_FUNCTION double pt() const { return detail::math::sqrt(px * px + py * py); }
  KOKKOS_FORCEINLINE_FUNCTION double eta() const { return detail::math::asinh(pz / pt()); }
  KOKKOS_FORCEINLINE_FUNCTION double phi() const { return ::atan2(py, px); }

  /// Its square has an error of about 3e-15 of the energy's square, and counts as 0 if negative.
  KOKKOS_FORCEINLINE_FUNCTION double mass() const {
    double const square = energy * energy - px * px - py * py - pz * pz;
    return detail::math::sqrt(square < 0 ? 0 : square);
  }
};

}  // namespace thresher::jagged
