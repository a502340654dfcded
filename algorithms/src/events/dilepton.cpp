// This file selects the events with exactly two good leptons, and computes the mass of each pair.

#include <thresher/events/dilepton.hpp>
#include <thresher/jagged/exact_pairs.hpp>

#include <cmath>

namespace thresher {

namespace {

/// Says whether a lepton passes the cuts on pt and, with `TestEta`, on eta.
template <class Real, bool TestEta>
struct LeptonCut {
  using Lane = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  Real const* pt;
  Real const* eta;
  Real min_pt;
  Real max_abs_eta;

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Index i) const {
    bool const hard = pt[i] > min_pt;
    bool const central = !TestEta || detail::math::fabs(eta[i]) < max_abs_eta;
    return hard && central;
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_line(Index i) const {
    detail::prefetch(pt + i);
    if constexpr (TestEta) detail::prefetch(eta + i);
  }
};

/// Says whether two leptons have opposite charges.
struct ChargeTest {
  std::int32_t const* charge;  // null when charges are not tested

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Index a, Index b) const {
    return charge == nullptr || Index{charge[a]} * charge[b] < 0;
  }
};

/// Computes the invariant mass of two massless leptons, in double.
template <class Real>
struct PairMass {
  Real const* pt;
  Real const* eta;
  Real const* phi;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index a, Index b) const {
    double const longitudinal = detail::math::sinh(0.5 * (double{eta[a]} - double{eta[b]}));
    double const transverse = detail::math::sin(0.5 * (double{phi[a]} - double{phi[b]}));
    return 2 *
           detail::math::sqrt(double{pt[a]} * double{pt[b]} * (longitudinal * longitudinal + transverse * transverse));
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_object(Index i) const {
    detail::prefetch(eta + i);
    detail::prefetch(phi + i);
  }
};

/// Returns the largest `Real` that is at most `value`. A `Real` exceeds the one exactly when it exceeds the other.
template <class Real>
Real round_down(double value) {
  auto const nearest = static_cast<Real>(value);
  return nearest > value ? std::nextafter(nearest, -std::numeric_limits<Real>::infinity()) : nearest;
}

template <class Real, class Exec>
Index count_events(Leptons<Real, Exec> const& leptons) {
  return detail::max<Index>(length(leptons.offsets) - 1, 0);
}

template <class Real, class Exec>
void check_arguments(Leptons<Real, Exec> const& leptons, DileptonOptions const& options) {
  LeptonCuts const& cuts = options.cuts;
  require(!std::isnan(cuts.min_pt), "dilepton: min_pt is NaN");
  require(cuts.max_abs_eta >= 0, "dilepton: max_abs_eta is ", cuts.max_abs_eta, ", but must be 0 or more");
  auto const same_length = [&](char const* name, Index size) {
    require(size == length(leptons.pt), "dilepton: ", name, " has ", size, " values, but pt has ", length(leptons.pt));
  };
  same_length("eta", length(leptons.eta));
  same_length("phi", length(leptons.phi));
  if (cuts.opposite_charge) same_length("charge", length(leptons.charge));
}

template <class Real, class Exec>
Dileptons<Exec> analyse_once(Exec const& exec, Leptons<Real, Exec> const& leptons, DileptonOptions const& options) {
  check_arguments(leptons, options);
  DileptonPlan<Exec> plan(exec, count_events(leptons));
  plan.submit(exec, leptons, options);
  auto const found = plan.collect();
  Dileptons<Exec> result{allocate<Index>(exec, "thresher::dilepton::event", length(found.event)),
                         allocate<double>(exec, "thresher::dilepton::mass", length(found.mass))};
  if (length(found.mass) > 0) {
    Kokkos::deep_copy(exec, result.event, found.event);
    Kokkos::deep_copy(exec, result.mass, found.mass);
  }
  fence(exec, "thresher::dilepton::return");
  return result;
}

}  // namespace

/// Holds the workspace of the pairs, and chooses the kernel that suits the cuts.
template <class Exec>
struct DileptonPlan<Exec>::State {
  template <class Real>
  void submit(Exec const& exec, Leptons<Real, Exec> const& leptons, DileptonOptions const& options) {
    check_arguments(leptons, options);
    std::isinf(options.cuts.max_abs_eta) ? select<false>(exec, leptons, options) : select<true>(exec, leptons, options);
  }

  template <bool TestEta, class Real>
  void select(Exec const& exec, Leptons<Real, Exec> const& leptons, DileptonOptions const& options) {
    LeptonCuts const& cuts = options.cuts;
    LeptonCut<Real, TestEta> const cut{leptons.pt.data(), leptons.eta.data(), round_down<Real>(cuts.min_pt),
                                       -round_down<Real>(-cuts.max_abs_eta)};
    pairs.submit(exec, {leptons.offsets, length(leptons.pt)}, cut,
                 ChargeTest{cuts.opposite_charge ? leptons.charge.data() : nullptr},
                 PairMass<Real>{leptons.pt.data(), leptons.eta.data(), leptons.phi.data()}, options.first_event);
  }

  jagged::ExactPairs<Exec> pairs;
};

template <class Exec>
DileptonPlan<Exec>::DileptonPlan(Exec const& exec, std::int64_t capacity)
    : state_(std::make_unique<State>(State{{exec, capacity, "dilepton"}})) {}

template <class Exec>
DileptonPlan<Exec>::DileptonPlan(DileptonPlan&&) noexcept = default;
template <class Exec>
DileptonPlan<Exec>& DileptonPlan<Exec>::operator=(DileptonPlan&&) noexcept = default;
template <class Exec>
DileptonPlan<Exec>::~DileptonPlan() = default;

template <class Exec>
std::int64_t DileptonPlan<Exec>::capacity() const {
  return state_->pairs.capacity();
}

template <class Exec>
void DileptonPlan<Exec>::submit(Exec const& exec, Leptons<float, Exec> const& leptons, DileptonOptions const& options) {
  state_->submit(exec, leptons, options);
}

template <class Exec>
void DileptonPlan<Exec>::submit(Exec const& exec, Leptons<double, Exec> const& leptons,
                                DileptonOptions const& options) {
  state_->submit(exec, leptons, options);
}

template <class Exec>
Dileptons<Exec> DileptonPlan<Exec>::collect() {
  auto const found = state_->pairs.collect();
  return {found.event, found.value};
}

template <class Exec>
Dileptons<Exec> dilepton(Exec const& exec, Leptons<float, Exec> const& leptons, DileptonOptions const& options) {
  return analyse_once(exec, leptons, options);
}

template <class Exec>
Dileptons<Exec> dilepton(Exec const& exec, Leptons<double, Exec> const& leptons, DileptonOptions const& options) {
  return analyse_once(exec, leptons, options);
}

#define THRESHER_INSTANTIATE(Exec)                                                                     \
  template class DileptonPlan<Exec>;                                                                   \
  template Dileptons<Exec> dilepton(Exec const&, Leptons<float, Exec> const&, DileptonOptions const&); \
  template Dileptons<Exec> dilepton(Exec const&, Leptons<double, Exec> const&, DileptonOptions const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
