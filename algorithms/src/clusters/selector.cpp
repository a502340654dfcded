// This file marks the clusters that pass the cuts, numbers them, and copies them to their new places.

#include "clusters/centres.hpp"
#include "clusters/numbering.hpp"
#include "clusters/payloads.hpp"

#include <thresher/clusters/selector.hpp>

namespace thresher {
namespace {

/// Writes 1 for a cluster that passes, and 0 for another.
struct MarkSelected {
  detail::Payloads clusters;
  bool cuts_energy;
  double low;
  double high;
  Index region[4];
  double const* noise;  // or null
  Index noise_cols;
  double noise_factor;
  std::int32_t* marks;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    Index const x = clusters.x[i];
    Index const y = clusters.y[i];
    auto const passes = [&](auto const& payload) {
      double const sum = payload.sum();
      if (cuts_energy && !(sum >= low && sum < high)) return false;
      if (noise == nullptr) return true;
      double const limit = noise_factor * noise[y * noise_cols + x];
      auto const block = payload.block();
      return static_cast<double>(payload.at(block.first, 1 - block.corner / 2, 1 - block.corner % 2)) > limit &&
             static_cast<double>(payload.block_sum(block.first)) > 2 * limit && sum > 3 * limit;
    };
    bool const is_inside = x >= region[0] && x < region[1] && y >= region[2] && y < region[3];
    marks[i] = is_inside && clusters.visit(i, passes) ? 1 : 0;
  }
};

/// Copies what is kept. An item is a run of `depth` clusters, and of as many offsets.
struct CopySelected {
  detail::Payloads from;
  Index const* positions;  // or null, if all are kept
  Index const* old_offsets;
  Index offset_count;
  int size;
  Index* offsets;
  std::uint16_t* x;
  std::uint16_t* y;
  void* data;
  int depth;

  KOKKOS_FORCEINLINE_FUNCTION Index place_of(Index i) const { return positions == nullptr ? i : positions[i]; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index run) const {
    Index const first = run * depth;
    for (Index i = first; i < detail::min(first + depth, offset_count); ++i)
      offsets[i] = place_of(detail::min(detail::max<Index>(old_offsets[i], 0), from.count));
    if (first >= from.count) return;
    from.visit_run(first, static_cast<int>(detail::min<Index>(depth, from.count - first)),
                   [&](int k, auto const& payload) { copy(first + k, payload); });
  }

  template <class Payload>
  KOKKOS_FORCEINLINE_FUNCTION void copy(Index i, Payload const& payload) const {
    Index const place = place_of(i);
    if (place_of(i + 1) == place) return;
    if (from.x != nullptr) {
      x[place] = from.x[i];
      y[place] = from.y[i];
    }
    auto* const out = static_cast<typename Payload::Value*>(data) + place * size * size;
    if (size == payload.size) {
      for (int k = 0; k < payload.size * payload.size; ++k) out[k] = payload.values[k];
    } else if (size == 3) {
      detail::repeat<9>([&](int k) { out[k] = payload.centre()[k / 3 * payload.size + k % 3]; });
    } else {
      auto const* const block = payload.block().first;
      detail::repeat<4>([&](int k) { out[k] = block[k / 2 * payload.size + k % 2]; });
    }
  }
};

}  // namespace

/// Holds the cuts, and what the last `mark` found.
template <class Exec>
struct ClusterSelector<Exec>::State {
  detail::Payloads payloads() const {
    return selection.has_cuts() || marked.x.size() > 0 ? detail::Payloads(marked) : detail::Payloads(marked.data);
  }

  Exec exec;
  Selection selection;
  Vector<double, Exec> noise;
  Vector<Index, Exec> outside{};
  detail::Numbering<Exec> numbering{};
  ClusterArrays marked{};
  Array::Shape kept{};
};

template <class Exec>
ClusterSelector<Exec>::ClusterSelector(Exec const& exec, Selection const& selection) {
  selection.check();
  state_ =
      std::make_unique<State>(State{exec, selection, to_device(exec, "thresher::clusters::noise", selection.noise)});
}

template <class Exec>
ClusterSelector<Exec>::ClusterSelector(ClusterSelector&&) noexcept = default;
template <class Exec>
ClusterSelector<Exec>& ClusterSelector<Exec>::operator=(ClusterSelector&&) noexcept = default;
template <class Exec>
ClusterSelector<Exec>::~ClusterSelector() = default;

template <class Exec>
Array::Shape ClusterSelector<Exec>::mark(ClusterArrays const& clusters) {
  State& s = *state_;
  Selection const& cuts = s.selection;
  s.marked = clusters;
  s.kept = {};
  detail::Payloads const payloads = s.payloads();
  require(clusters.offsets.size() == 0 || clusters.offsets.type == NumberType::of<Index>(),
          "clusters: the offsets must be int64");
  require(cuts.reduce <= payloads.size, "clusters of 2x2 cannot be reduced to 3x3");
  if (!cuts.noise.empty()) {
    detail::check_centres(s.exec, s.outside, payloads, length(s.noise) / cuts.noise_cols, cuts.noise_cols,
                          "the noise map");
  }
  Index count = payloads.count;
  if (cuts.has_cuts()) {
    auto const region = cuts.region.value_or(std::array<Index, 4>{0, 1 << 16, 0, 1 << 16});
    auto const energy = cuts.energy.value_or(std::pair(0.0, 0.0));
    detail::launch_each(s.exec, "thresher::clusters::select", count,
                        MarkSelected{payloads,
                                     cuts.energy.has_value(),
                                     energy.first,
                                     energy.second,
                                     {region[0], region[1], region[2], region[3]},
                                     detail::data_or_null(s.noise),
                                     cuts.noise_cols,
                                     cuts.noise_factor,
                                     s.numbering.begin(s.exec, count)});
    count = s.numbering.finish(s.exec);
  }
  Index const size = cuts.reduce > 0 ? cuts.reduce : payloads.size;
  s.kept = Array::Shape{count, size, size};
  return s.kept;
}

template <class Exec>
void ClusterSelector<Exec>::copy_to(ClusterArrays const& kept) {
  State& s = *state_;
  require(!s.kept.empty(), "clusters: copy_to comes after mark");
  detail::Payloads const from = s.payloads();
  Index const centre_bytes = from.x == nullptr ? 0 : 2 * s.kept.front();
  require(kept.data.shape == s.kept && kept.data.type == s.marked.data.type && kept.x.bytes() == centre_bytes &&
              kept.y.bytes() == centre_bytes && kept.offsets.bytes() == s.marked.offsets.bytes(),
          "clusters: the arrays do not fit the ", s.kept.front(), " clusters that were kept");
  Index const offsets = s.marked.offsets.size();
  constexpr int depth = detail::tuned<Exec>(1, 32);
  detail::launch_each(
      s.exec, "thresher::clusters::keep", detail::divide_up(std::max(from.count, offsets), depth),
      CopySelected{from, s.selection.has_cuts() ? s.numbering.positions() : nullptr,
                   static_cast<Index const*>(s.marked.offsets.data), offsets, static_cast<int>(s.kept.back()),
                   static_cast<Index*>(kept.offsets.data), static_cast<std::uint16_t*>(kept.x.data),
                   static_cast<std::uint16_t*>(kept.y.data), kept.data.data, depth});
  s.marked = {};
  s.kept = {};
}

#define THRESHER_INSTANTIATE(Exec) template class ClusterSelector<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
