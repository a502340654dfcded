#pragma once

// In the dilepton analysis, an event in which exactly two leptons of one flavour pass the cuts gives
//
//   m = 2 sqrt(pt1 pt2 (sinh^2(deta / 2) + sin^2(dphi / 2))),
//
// the invariant mass of two massless particles, in the units of pt and with phi in radians. The arithmetic is double
// for either type of input, so floats give just what their widened values give. With deta and dphi as rounded to
// double, m is within `dilepton_tolerance` of the exact value. Every backend selects the same events.

#include <thresher/core/views.hpp>
#include <thresher/events/cuts.hpp>

#include <cstdint>
#include <memory>

namespace thresher {

/// Event e owns objects offsets[e] to offsets[e + 1] - 1 of each column. `Real` is float or double.
template <class Real, class Exec>
struct Leptons {
  /// These events + 1 values never decrease. They need not start at 0 or reach the end of the columns.
  Vector<std::int64_t const, Exec> offsets{};
  Vector<Real const, Exec> pt{};
  Vector<Real const, Exec> eta{};
  Vector<Real const, Exec> phi{};
  /// This is needed only for `opposite_charge`.
  Vector<std::int32_t const, Exec> charge{};
};

/// Says which leptons to keep, and how to number the events.
struct DileptonOptions {
  LeptonCuts cuts{};
  /// The first event gets this index in the result.
  std::int64_t first_event = 0;
};

/// Holds the events that pass, in order, and their masses.
template <class Exec>
struct Dileptons {
  Vector<std::int64_t, Exec> event;
  Vector<double, Exec> mass;
};

/// Holds the workspace for repeated analyses: 26 bytes an event of `capacity`. Running it allocates nothing.
template <class Exec>
class DileptonPlan {
 public:
  DileptonPlan(Exec const& exec, std::int64_t capacity);
  DileptonPlan(DileptonPlan&&) noexcept;
  DileptonPlan& operator=(DileptonPlan&&) noexcept;
  ~DileptonPlan();

  /// Returns the most events that one `submit` takes.
  std::int64_t capacity() const;

  /// Enqueues the analysis and returns. Throws std::invalid_argument for sizes or cuts that make no sense.
  void submit(Exec const& exec, Leptons<float, Exec> const& leptons, DileptonOptions const& options);
  void submit(Exec const& exec, Leptons<double, Exec> const& leptons, DileptonOptions const& options);

  /// Waits for the last `submit`, and for nothing enqueued after it. The next `submit` overwrites the result.
  /// Throws std::invalid_argument if the offsets decrease or point outside the columns.
  Dileptons<Exec> collect();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Analyses once, waits, and returns Views of their own.
template <class Exec>
Dileptons<Exec> dilepton(Exec const& exec, Leptons<float, Exec> const& leptons, DileptonOptions const& options);
template <class Exec>
Dileptons<Exec> dilepton(Exec const& exec, Leptons<double, Exec> const& leptons, DileptonOptions const& options);

}  // namespace thresher
