#include <thresher/core/detail/scan.hpp>
#include <thresher/core/detail/stream.hpp>
#include <thresher/events/detail/dilepton_kernels.hpp>
#include <thresher/events/dilepton.hpp>

#include <cmath>

namespace thresher {

using detail::allocate;
using detail::Index;
using detail::length;
using detail::require;

namespace {

/// The largest `Real` that is at most `value`. A `Real` exceeds the one exactly when it exceeds the other.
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
  require(options.first_event >= 0 && options.first_event <= std::numeric_limits<Index>::max() - count_events(leptons),
          "dilepton: first_event is ", options.first_event);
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
  detail::fence(exec, "thresher::dilepton::return");
  return result;
}

}  // namespace

template <class Exec>
struct DileptonPlan<Exec>::State {
  static Index tiles_for(Index events) { return detail::divide_up(events, detail::DileptonTiling<Exec>::events); }

  State(Exec const& exec, Index events)
      : staged_mass(allocate<double>(exec, "thresher::dilepton::staged_mass", events)),
        staged_event(allocate<std::uint16_t>(exec, "thresher::dilepton::staged_event", events)),
        counts(allocate<std::int32_t>(exec, "thresher::dilepton::counts", tiles_for(events))),
        positions(allocate<Index>(exec, "thresher::dilepton::positions", tiles_for(events) + 1)),
        bad_event(allocate<std::uint64_t>(exec, "thresher::dilepton::bad_event", 1)),
        chain(exec, "thresher::dilepton::chain", tiles_for(events)),
        result{allocate<Index>(exec, "thresher::dilepton::event", events),
               allocate<double>(exec, "thresher::dilepton::mass", events)},
        outcome(detail::allocate_pinned<detail::DileptonOutcome, Exec>("thresher::dilepton::outcome", 1)) {
    detail::fill(exec, "thresher::dilepton::clear", bad_event, detail::no_bad_event);
    done.record(exec);
  }

  template <class Real>
  void submit(Exec const& exec, Leptons<Real, Exec> const& leptons, DileptonOptions const& options) {
    check_arguments(leptons, options);
    Index const events = count_events(leptons);
    require(events <= length(result.mass), "dilepton: offsets describe ", events,
            " events, but the plan's capacity is ", length(result.mass));
    done.precede(exec);

    Index const tiles = tiles_for(events);
    detail::DileptonStaging const staging{staged_mass.data(), staged_event.data(), counts.data(), bad_event.data()};
    if (std::isinf(options.cuts.max_abs_eta)) {
      select<false>(exec, leptons, options.cuts, staging);
    } else {
      select<true>(exec, leptons, options.cuts, staging);
    }
    detail::exclusive_scan(exec, "thresher::dilepton::scan", chain, detail::slice(counts, 0, tiles),
                           detail::slice(positions, 0, tiles + 1));
    using Gather = detail::GatherPairsKernel<Exec>;
    detail::launch_teams(exec, "thresher::dilepton::gather", tiles / Gather::tiles_per_team + 1,
                         Gather{staging, positions.data(), tiles, options.first_event, result.event.data(),
                                result.mass.data(), outcome.data()});
    done.record(exec);
    objects = length(leptons.pt);
    submitted = true;
  }

  template <bool TestEta, class Real>
  static void select(Exec const& exec, Leptons<Real, Exec> const& leptons, LeptonCuts const& cuts,
                     detail::DileptonStaging const& staging) {
    detail::LeptonColumns<Real> const columns{.offsets = leptons.offsets.data(),
                                              .pt = leptons.pt.data(),
                                              .eta = leptons.eta.data(),
                                              .phi = leptons.phi.data(),
                                              .charge = cuts.opposite_charge ? leptons.charge.data() : nullptr,
                                              .events = count_events(leptons),
                                              .objects = length(leptons.pt)};
    detail::launch_teams(exec, "thresher::dilepton::select", tiles_for(columns.events),
                         detail::SelectPairsKernel<Exec, Real, TestEta>{columns, round_down<Real>(cuts.min_pt),
                                                                        -round_down<Real>(-cuts.max_abs_eta), staging});
  }

  Vector<double, Exec> staged_mass;
  Vector<std::uint16_t, Exec> staged_event;
  Vector<std::int32_t, Exec> counts;
  Vector<Index, Exec> positions;
  Vector<std::uint64_t, Exec> bad_event;
  detail::ChainStorage<Exec> chain;
  Dileptons<Exec> result;
  detail::PinnedVector<detail::DileptonOutcome, Exec> outcome;
  detail::Event<Exec> done;
  Index objects = 0;
  bool submitted = false;
};

template <class Exec>
DileptonPlan<Exec>::DileptonPlan(Exec const& exec, std::int64_t capacity) {
  require(capacity >= 0, "dilepton: capacity is ", capacity);
  state_ = std::make_unique<State>(exec, capacity);
}

template <class Exec>
DileptonPlan<Exec>::DileptonPlan(DileptonPlan&&) noexcept = default;
template <class Exec>
DileptonPlan<Exec>& DileptonPlan<Exec>::operator=(DileptonPlan&&) noexcept = default;
template <class Exec>
DileptonPlan<Exec>::~DileptonPlan() = default;

template <class Exec>
std::int64_t DileptonPlan<Exec>::capacity() const {
  return length(state_->result.mass);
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
  if (!state_->submitted) throw std::logic_error("dilepton: collect comes after submit");
  state_->done.wait();
  auto const outcome = state_->outcome(0);
  require(outcome.bad_event == detail::no_bad_event, "dilepton: the offsets of event ", outcome.bad_event,
          " decrease, or point outside the ", state_->objects, " objects");
  return {detail::slice(state_->result.event, 0, outcome.pairs), detail::slice(state_->result.mass, 0, outcome.pairs)};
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

}  // namespace thresher
