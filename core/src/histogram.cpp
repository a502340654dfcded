#include <thresher/core/detail/histogram.hpp>
#include <thresher/core/detail/team.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/jagged/detail/binning.hpp>

#include <algorithm>
#include <utility>

namespace thresher::detail {
namespace {

constexpr int extra_slots = 3;

template <class Exec, class Real>
struct FillKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 6;
  static constexpr int depth = tuned<Exec>(8, 1);
  static constexpr int private_slots = 4096 + extra_slots;
  struct Shared {
    unsigned counts[private_slots];
  };

  Binning binning;
  Real const* values;
  Index size;
  int tile;
  Index* slots;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    int const used = binning.bins + extra_slots;
    if (used > private_slots) return for_each_slot(team, [&](int slot) { add_atomically(slots[slot], 1); });

    for (int slot = team.rank(); slot < used; slot += threads) shared.counts[slot] = 0;
    team.barrier();
    for_each_slot(team, [&](int slot) { team.add_shared(shared.counts[slot], 1U); });
    team.barrier();
    for (int slot = team.rank(); slot < used; slot += threads) {
      if (shared.counts[slot] != 0) add_atomically(slots[slot], shared.counts[slot]);
    }
  }

  template <class Count>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_slot(Team<Exec, threads> const& team, Count const& count) const {
    Real const* const mine = values + team.index() * tile;
    int const end = static_cast<int>(min<Index>(size - team.index() * tile, tile));
    for (int i = team.rank(); i < end; i += depth * threads) {
      Real loaded[depth];
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) loaded[d] = mine[min(i + d * threads, end - 1)];
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) {
        if (i + d * threads < end) count(binning.slot(loaded[d]));
      }
    }
  }
};

}  // namespace

template <class Exec>
Histogram<Exec>::Histogram(Exec const& exec, std::string label, Axis const& axis)
    : label_(std::move(label)),
      host_edges_(axis.edges()),
      edges_(allocate<double>(exec, label_ + "_edges", axis.bins + 1)),
      slots_(allocate<Index>(exec, label_ + "_counts", axis.bins + extra_slots)) {
  Kokkos::deep_copy(exec, edges_, HostVector<double>(host_edges_.data(), host_edges_.size()));
  detail::fill(exec, label_ + "_clear", slots_, 0);
  fence(exec, "thresher::histogram::create");
}

template <class Exec>
template <class Real>
void Histogram<Exec>::fill_any(Exec const& exec, Vector<Real const, Exec> const& values) {
  using Kernel = FillKernel<Exec, Real>;
  // Small tiles spread a short input over the device. Large ones add to the shared counts less often.
  auto const tile = static_cast<int>(std::clamp<Index>(length(values) / 1024 / 2048 * 2048, 4096, 32768));
  launch_teams(exec, label_, divide_up(length(values), tile),
               Kernel{Binning::of(host_edges_, edges_.data()), values.data(), length(values), tile, slots_.data()});
}

template <class Exec>
void Histogram<Exec>::fill(Exec const& exec, Vector<double const, Exec> const& values) {
  fill_any<double>(exec, values);
}

template <class Exec>
void Histogram<Exec>::fill(Exec const& exec, Vector<float const, Exec> const& values) {
  fill_any<float>(exec, values);
}

template <class Exec>
HistogramCounts Histogram<Exec>::counts(Exec const& exec) const {
  std::vector<Index> slots(slots_.size());
  Kokkos::deep_copy(exec, HostVector<Index>(slots.data(), slots.size()), slots_);
  fence(exec, "thresher::histogram::counts");
  auto const extra = slots.end() - extra_slots;
  return {host_edges_, {slots.begin(), extra}, extra[0], extra[1], extra[2]};
}

#define THRESHER_INSTANTIATE(Exec) template class Histogram<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
