#pragma once

// The dilepton analysis, slowly and by another route: four-vectors in long double.

#include <thresher/events/cuts.hpp>

#include <cmath>
#include <cstdint>
#include <vector>

namespace thresher::tests {

template <class Real>
struct HostLeptons {
  std::vector<std::int64_t> offsets{0};
  std::vector<Real> pt{};
  std::vector<Real> eta{};
  std::vector<Real> phi{};
  std::vector<std::int32_t> charge{};
};

struct HostPairs {
  std::vector<std::int64_t> event;
  std::vector<double> mass;
};

/// For massless particles m^2 = E1 E2 |n1 - n2|^2, with n the unit vector along the momentum.
template <class Real>
double reference_mass(HostLeptons<Real> const& leptons, std::int64_t a, std::int64_t b) {
  struct Particle {
    long double energy, x, y, z;
  };
  auto const particle = [&](std::int64_t i) {
    long double const eta = leptons.eta[i];
    long double const phi = leptons.phi[i];
    long double const cosh = std::cosh(eta);
    return Particle{leptons.pt[i] * cosh, std::cos(phi) / cosh, std::sin(phi) / cosh, std::tanh(eta)};
  };
  Particle const p = particle(a);
  Particle const q = particle(b);
  return static_cast<double>(std::sqrt(p.energy * q.energy) * std::hypot(p.x - q.x, p.y - q.y, p.z - q.z));
}

template <class Real>
HostPairs reference_pairs(HostLeptons<Real> const& leptons, LeptonCuts const& cuts) {
  HostPairs pairs;
  for (std::int64_t event = 0; event + 1 < std::ssize(leptons.offsets); ++event) {
    std::vector<std::int64_t> kept;
    for (std::int64_t i = leptons.offsets[event]; i < leptons.offsets[event + 1]; ++i) {
      bool const central = std::isinf(cuts.max_abs_eta) || std::abs(double{leptons.eta[i]}) < cuts.max_abs_eta;
      if (double{leptons.pt[i]} > cuts.min_pt && central) kept.push_back(i);
    }
    if (kept.size() != 2) continue;
    if (cuts.opposite_charge && !(static_cast<double>(leptons.charge[kept[0]]) * leptons.charge[kept[1]] < 0)) continue;
    pairs.event.push_back(event);
    pairs.mass.push_back(reference_mass(leptons, kept[0], kept[1]));
  }
  return pairs;
}

}  // namespace thresher::tests
