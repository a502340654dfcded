#pragma once

// These functions run the eight queries of the IRIS-HEP benchmark for analysis description languages. They use only the
// public jagged kernels.

#include <thresher/jagged/four_vector.hpp>
#include <thresher/jagged/histogram.hpp>
#include <thresher/jagged/objects.hpp>
#include <thresher/jagged/reduce.hpp>

namespace thresher::detail::adl {

using jagged::Filler;
using jagged::FourVector;

/// Reads a column of floats or doubles, as the file has them.
struct Reals {
  void const* values;
  bool is_double;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index i) const {
    return is_double ? static_cast<double const*>(values)[i] : static_cast<float const*>(values)[i];
  }
};

/// Points to the lists and columns of one collection.
template <class Exec>
struct Particles {
  jagged::Lists<Exec> lists;
  Reals pt, eta, phi, mass;
  Reals charge, btag;

  KOKKOS_FORCEINLINE_FUNCTION FourVector vector(Index i) const {
    return FourVector::of(pt(i), eta(i), phi(i), mass(i));
  }
};

/// Points to the columns of the missing transverse momentum.
struct Met {
  Reals pt, phi;
};

/// This has room for all jets, and for all leptons.
template <class Exec>
struct Scratch {
  jagged::Workspace<Exec> work;
  Vector<FourVector, Exec> vectors;
  Vector<double, Exec> numbers;
  jagged::Selection<Exec> leptons;
};

/// Fills MET.
template <class Exec>
void q1(Exec const& exec, Index events, Met met, Filler fill) {
  jagged::for_each_event(exec, events, KOKKOS_LAMBDA(Index e) { fill(met.pt(e)); });
}

/// Fills every jet's pt.
template <class Exec>
void q2(Exec const& exec, Particles<Exec> jets, Filler fill) {
  jagged::for_each(exec, jets.lists, KOKKOS_LAMBDA(Index, Index j) { fill(jets.pt(j)); });
}

/// Fills the pt of central jets.
template <class Exec>
void q3(Exec const& exec, Particles<Exec> jets, Filler fill) {
  jagged::for_each(
      exec, jets.lists, KOKKOS_LAMBDA(Index, Index j) {
        if (fabs(jets.eta(j)) < 1) fill(jets.pt(j));
      });
}

/// Fills MET, where at least two jets are hard.
template <class Exec>
void q4(Exec const& exec, Scratch<Exec>& scratch, Particles<Exec> jets, Met met, Filler fill) {
  auto const is_hard = KOKKOS_LAMBDA(Index, Index j) { return jets.pt(j) > 40; };
  jagged::reduce(
      exec, scratch.work, objects(jets.lists), jagged::Count(), is_hard, KOKKOS_LAMBDA(Index e, Index hard) {
        if (hard >= 2) fill(met.pt(e));
      });
}

/// Fills MET, where some pair of muons could come from a Z.
template <class Exec>
void q5(Exec const& exec, Scratch<Exec>& scratch, Particles<Exec> muons, Met met, Filler fill) {
  auto const p = scratch.vectors;
  jagged::for_each(
      exec, muons.lists, KOKKOS_LAMBDA(Index e, Index m) {
        if (muons.lists.size(e) >= 2) p(m) = muons.vector(m);
      });
  auto const is_z = KOKKOS_LAMBDA(Index, Index a, Index b) {
    double const mass = (p(a) + p(b)).mass();
    bool const is_neutral = muons.charge(a) != muons.charge(b);
    return mass > 60 && mass < 120 && is_neutral;
  };
  jagged::reduce(
      exec, scratch.work, pairs(muons.lists), jagged::Any(), is_z, KOKKOS_LAMBDA(Index e, bool has_z) {
        if (has_z) fill(met.pt(e));
      });
}

/// Fills the pt and the largest b-tag of the three jets whose mass is nearest the top quark's.
template <class Exec>
void q6(Exec const& exec, Scratch<Exec>& scratch, Particles<Exec> jets, Filler fill_pt, Filler fill_btag) {
  auto const p = scratch.vectors;
  jagged::for_each(
      exec, jets.lists, KOKKOS_LAMBDA(Index e, Index j) {
        if (jets.lists.size(e) >= 3) p(j) = jets.vector(j);
      });
  auto const distance = KOKKOS_LAMBDA(Index, Index a, Index b, Index c) {
    return fabs((p(a) + p(b) + p(c)).mass() - 172.5);
  };
  jagged::reduce(
      exec, scratch.work, triples(jets.lists), jagged::ArgMin(), distance, KOKKOS_LAMBDA(Index, jagged::Best<3> top) {
        if (!top.found()) return;
        auto const [a, b, c] = top.object;
        fill_pt((p(a) + p(b) + p(c)).pt());
        fill_btag(max(max(jets.btag(a), jets.btag(b)), jets.btag(c)));
      });
}

template <class Exec>
KOKKOS_FORCEINLINE_FUNCTION bool is_clear_of(Particles<Exec> const& leptons, Index event, double eta, double phi) {
  for (Index l = leptons.lists.offsets(event); l < leptons.lists.offsets(event + 1); ++l) {
    if (leptons.pt(l) > 10 && !(jagged::dr(eta, phi, leptons.eta(l), leptons.phi(l)) >= 0.4)) return false;
  }
  return true;
}

/// Fills the summed pt of hard jets that are near no lepton.
template <class Exec>
void q7(Exec const& exec, Scratch<Exec>& scratch, Particles<Exec> jets, Particles<Exec> electrons,
        Particles<Exec> muons, Filler fill) {
  auto const counted = scratch.numbers;
  auto const pt_if_clear = KOKKOS_LAMBDA(Index e, Index j) {
    bool const counts = jets.pt(j) > 30 && is_clear_of(electrons, e, jets.eta(j), jets.phi(j)) &&
                        is_clear_of(muons, e, jets.eta(j), jets.phi(j));
    return counts ? jets.pt(j) : 0;
  };
  jagged::map(exec, jets.lists, pt_if_clear, counted);
  jagged::reduce(
      exec, scratch.work, objects(jets.lists), jagged::Sum(), KOKKOS_LAMBDA(Index, Index j) { return counted(j); },
      KOKKOS_LAMBDA(Index, double sum) { fill(sum); });
}

/// Shows electrons and muons as one list.
template <class Exec>
struct Leptons {
  jagged::Selection<Exec> joined;
  Particles<Exec> electrons, muons;

  /// Returns what `joined.index` holds for lepton `l` of event `e`.
  KOKKOS_FORCEINLINE_FUNCTION Index source_of(Index e, Index l) const {
    Index const electron = electrons.lists.offsets(e) + l - joined.offsets(e);
    Index const beyond = electron - electrons.lists.offsets(e + 1);
    return beyond < 0 ? electron : electrons.lists.objects + muons.lists.offsets(e) + beyond;
  }
  KOKKOS_FORCEINLINE_FUNCTION bool is_muon(Index l) const { return joined.index(l) >= electrons.lists.objects; }
  KOKKOS_FORCEINLINE_FUNCTION double of(Reals electron, Reals muon, Index l) const {
    return is_muon(l) ? muon(joined.index(l) - electrons.lists.objects) : electron(joined.index(l));
  }
  KOKKOS_FORCEINLINE_FUNCTION double pt(Index l) const { return of(electrons.pt, muons.pt, l); }
  KOKKOS_FORCEINLINE_FUNCTION double phi(Index l) const { return of(electrons.phi, muons.phi, l); }
  KOKKOS_FORCEINLINE_FUNCTION double charge(Index l) const { return of(electrons.charge, muons.charge, l); }
  KOKKOS_FORCEINLINE_FUNCTION FourVector vector(Index l) const {
    return FourVector::of(pt(l), of(electrons.eta, muons.eta, l), phi(l), of(electrons.mass, muons.mass, l));
  }
};

/// With three leptons or more, this fills the transverse mass of MET and the hardest lepton beside the best Z.
template <class Exec>
void q8(Exec const& exec, Scratch<Exec>& scratch, Particles<Exec> electrons, Particles<Exec> muons, Met met,
        Filler fill) {
  Leptons<Exec> const leptons{scratch.leptons, electrons, muons};
  // Few events have three. Leaving the others empty saves most of what `concatenate` would do.
  auto const offsets = leptons.joined.offsets;
  jagged::for_each_event(
      exec, muons.lists.events(), KOKKOS_LAMBDA(Index e) {
        Index const count = electrons.lists.size(e) + muons.lists.size(e);
        offsets(e) = count >= 3 ? count : 0;
      });
  jagged::offsets(exec, scratch.work, slice(offsets, 0, muons.lists.events()), offsets);
  auto const p = scratch.vectors;
  jagged::for_each(
      exec, leptons.joined.lists(), KOKKOS_LAMBDA(Index e, Index l) {
        leptons.joined.index(l) = leptons.source_of(e, l);
        p(l) = leptons.vector(l);
      });
  auto const distance = KOKKOS_LAMBDA(Index, Index a, Index b) {
    bool const fits = leptons.is_muon(a) == leptons.is_muon(b) && leptons.charge(a) != leptons.charge(b);
    return fits ? fabs((p(a) + p(b)).mass() - 91.2) : +jagged::skip;
  };
  jagged::reduce(
      exec, scratch.work, pairs(leptons.joined.lists()), jagged::ArgMin(), distance,
      KOKKOS_LAMBDA(Index e, jagged::Best<2> z) {
        Index third = -1;
        for (Index l = leptons.joined.offsets(e); z.found() && l < leptons.joined.offsets(e + 1); ++l) {
          if (l != z.object[0] && l != z.object[1] && leptons.pt(l) > (third < 0 ? -1 : leptons.pt(third))) third = l;
        }
        if (third >= 0) fill(jagged::transverse_mass(leptons.pt(third), leptons.phi(third), met.pt(e), met.phi(e)));
      });
}

}  // namespace thresher::detail::adl
