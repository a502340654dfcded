#pragma once

#include <thresher/core/detail/tile_chain.hpp>

namespace thresher::detail {

/// Counts what each tile keeps, and emits that after what the earlier tiles have kept.
template <class Exec, class Keep, class Emit>
struct CompactKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  using TeamType = Team<Exec, threads>;
  static constexpr int lanes = TeamType::lanes;
  static constexpr int depth = tuned<Exec>(32, 4096);  // items a thread tests
  static constexpr int tile_size = threads * depth;
  static_assert(tile_size >= ChainStorage<Exec>::min_tile);
  using Shared = typename TileChain<Exec, std::uint64_t>::template Scratch<TeamType::warps>;

  TileChain<Exec, std::uint64_t> chain;
  Keep keep;
  Emit emit;
  Index size;
  Index* count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    Index const tile = chain.claim(team);
    Index const first = tile * tile_size + team.warp() * depth * lanes + team.lane();
    bool const is_last = (tile + 1) * tile_size > size;
    bool kept[depth];
    if (is_last) {
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) kept[d] = first + d * lanes < size && keep(first + d * lanes);
    } else {
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) kept[d] = keep(first + d * lanes);
    }
    int mine = 0;
    THRESHER_UNROLL
    for (bool const flag : kept) mine += flag ? 1 : 0;

    auto position = static_cast<Index>(chain.before_warp(team, tile, team.warp_sum(mine), shared));
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) {
      std::uint32_t const votes = ballot(kept[d]);
      if (kept[d]) emit(first + d * lanes, position + count_bits(votes & ((1U << team.lane()) - 1)));
      position += count_bits(votes);
    }
    if (is_last && team.rank() == threads - 1) *count = position;
  }
};

/// Enqueues, in one pass, emit(i, k) for the k-th of the i in [0, size) for which keep(i) holds. Their number goes to
/// `*count`, which kernels on `Exec` must be able to write.
template <class Exec, class Keep, class Emit>
void compact(Exec const& exec, std::string const& label, ChainStorage<Exec>& storage, Index size, Keep const& keep,
             Emit const& emit, Index* count) {
  require(size >= 0, label, ": size is ", size);
  using Kernel = CompactKernel<Exec, Keep, Emit>;
  auto const chain = storage.template start<std::uint64_t>(exec, label, size);
  launch_teams(exec, label, size / Kernel::tile_size + 1, Kernel{chain, keep, emit, size, count});
}

}  // namespace thresher::detail
