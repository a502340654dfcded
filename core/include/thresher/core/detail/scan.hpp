#pragma once

#include <thresher/core/detail/pack.hpp>
#include <thresher/core/detail/tile_chain.hpp>

namespace thresher::detail {

/// Sums each tile's counts, and adds the sum of the earlier tiles.
template <class Exec, bool Aligned, class In, class Out>
struct ScanKernel {
  using T = std::make_unsigned_t<Out>;
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int resident = 5;
  using TeamType = Team<Exec, threads>;
  static constexpr int width = pack_length<In, Out>;
  static constexpr int depth = tuned<Exec>(16, 2048);  // packs a thread holds
  static constexpr int row = TeamType::lanes * width;
  static constexpr int tile_size = threads * depth * width;
  static_assert(tile_size >= ChainStorage<Exec>::min_tile);
  using Shared = typename TileChain<Exec, T>::template Scratch<TeamType::warps>;

  TileChain<Exec, T> chain;
  In const* in;
  Out* out;
  Index size;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    Index const tile = chain.claim(team);
    if ((tile + 1) * tile_size <= size) {
      scan_tile<true>(team, shared, tile);
    } else {
      scan_tile<false>(team, shared, tile);
    }
  }

  template <bool Whole>
  KOKKOS_FORCEINLINE_FUNCTION void scan_tile(TeamType const& team, Shared& shared, Index tile) const {
    Index const first = tile * tile_size + team.warp() * depth * row + team.lane() * width;
    T values[depth][width];
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) load<Whole>(first + d * row, values[d]);

    T warp_total = 0;
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) {
      T sum = 0;
      THRESHER_UNROLL
      for (T& value : values[d]) {
        sum += value;
        value = sum - value;
      }
      T const inclusive = team.warp_inclusive_sum(sum);
      THRESHER_UNROLL
      for (T& value : values[d]) value += warp_total + inclusive - sum;
      warp_total += shuffle(inclusive, TeamType::lanes - 1);
    }

    T const before = chain.before_warp(team, tile, warp_total, shared);
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) store<Whole>(first + d * row, values[d], before);
  }

  template <bool Whole>
  KOKKOS_FORCEINLINE_FUNCTION void load(Index first, T (&values)[width]) const {
    if constexpr (Whole) {
      auto const pack = load_pack<width, Aligned>(in + first);
      THRESHER_UNROLL
      for (int k = 0; k < width; ++k) values[k] = static_cast<T>(pack.values[k]);
    } else {
      THRESHER_UNROLL
      for (int k = 0; k < width; ++k) values[k] = first + k < size ? static_cast<T>(in[first + k]) : 0;
    }
  }

  template <bool Whole>
  KOKKOS_FORCEINLINE_FUNCTION void store(Index first, T const (&values)[width], T before) const {
    Pack<Out, width> pack;
    THRESHER_UNROLL
    for (int k = 0; k < width; ++k) pack.values[k] = static_cast<Out>(before + values[k]);
    if constexpr (Whole) {
      store_pack<Aligned>(out + first, pack);
    } else {
      THRESHER_UNROLL
      for (int k = 0; k < width; ++k) {
        if (first + k <= size) out[first + k] = pack.values[k];
      }
    }
  }
};

/// Enqueues offsets[i] = counts[0] + ... + counts[i - 1] for i = 0 to n, in one pass. `offsets` has n + 1 elements of
/// 32 or 64 bits, and wraps around as unsigned integers do.
template <class Exec, VectorOn<Exec> In, VectorOn<Exec> Out>
void exclusive_scan(Exec const& exec, std::string const& label, ChainStorage<Exec>& storage, In const& counts,
                    Out const& offsets) {
  static_assert(std::is_integral_v<ElementOf<In>> && std::is_integral_v<ElementOf<Out>> && sizeof(ElementOf<Out>) >= 4);
  Index const size = length(counts);
  require(length(offsets) == size + 1, label, ": ", size, " counts need ", size + 1, " offsets, not ", length(offsets));
  auto const chain = storage.template start<std::make_unsigned_t<ElementOf<Out>>>(exec, label, size);
  constexpr int width = pack_length<ElementOf<In>, ElementOf<Out>>;
  dispatch_alignment<Exec>(is_aligned<width>(counts.data()) && is_aligned<width>(offsets.data()), [&](auto aligned) {
    using Kernel = ScanKernel<Exec, decltype(aligned)::value, ElementOf<In>, ElementOf<Out>>;
    launch_teams(exec, label, size / Kernel::tile_size + 1, Kernel{chain, counts.data(), offsets.data(), size});
  });
}

}  // namespace thresher::detail
