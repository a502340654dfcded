#pragma once

#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/detail/tile_chain.hpp>

namespace thresher::detail {

/// Each warp gathers what it keeps in scratch, and copies that to its place once the earlier tiles have been counted.
template <class Exec, class T, class Keep>
struct CompactKernel {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int resident = 6;
  using TeamType = Team<Exec, threads>;
  static constexpr int lanes = TeamType::lanes;
  static constexpr int depth = tuned<Exec>(256 / sizeof(T), 16384);  // values that a thread tests
  static constexpr int tile_size = threads * depth;
  static_assert(sizeof(T) >= 4 && tile_size >= ChainStorage<Exec>::min_tile);
  struct Shared {
    typename TileChain<Exec, std::uint64_t>::template Scratch<TeamType::warps> chain;
    T kept[TeamType::warps][depth * lanes];
  };

  TileChain<Exec, std::uint64_t> chain;
  T const* in;
  Index size;
  Keep keep;
  T* out;
  Index* count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    Index const tile = chain.claim(team);
    Index const first = tile * tile_size + team.warp() * depth * lanes + team.lane();
    bool const is_last = (tile + 1) * tile_size > size;
    T* const kept = shared.kept[team.warp()];
    int found = 0;
    auto const take = [&](T value, bool passes) {
      std::uint32_t const votes = ballot(passes);
      // A CPU is quicker to overwrite a value than to guess whether it passes.
      if (passes || !is_gpu<Exec>) kept[found + count_bits(votes & ((1U << team.lane()) - 1))] = value;
      found += is_gpu<Exec> ? count_bits(votes) : static_cast<int>(votes);
    };
    if (is_last) {
      for (Index i = first; i - team.lane() < min(first - team.lane() + depth * lanes, size); i += lanes)
        take(in[min(i, size - 1)], i < size && keep(in[i]));
    } else {
      constexpr int at_once = tuned<Exec>(depth, 8);
      for (T const* from = in + first; from != in + first + depth * lanes; from += at_once * lanes) {
        T values[at_once];
        repeat<at_once>([&](int d) { values[d] = from[d * lanes]; });
        repeat<at_once>([&](int d) { take(values[d], keep(values[d])); });
      }
    }
    auto const position = static_cast<Index>(chain.before_warp(team, tile, found, shared.chain));
    for (int i = team.lane(); i < found; i += lanes) out[position + i] = kept[i];
    if (is_last && team.rank() == threads - 1) *count = position + found;
  }
};

/// Enqueues, in one pass, the copy to `out` of those of the `size` values at `in` for which `keep` holds, in their
/// order. Their number goes to `*count`, which kernels on `Exec` must be able to write.
template <class Exec, class T, class Keep>
void compact(Exec const& exec, std::string const& label, ChainStorage<Exec>& storage, T const* in, Index size,
             Keep const& keep, T* out, Index* count) {
  require(size >= 0, label, ": size is ", size);
  using Kernel = CompactKernel<Exec, T, Keep>;
  auto const chain = storage.template start<std::uint64_t>(exec, label, size);
  launch_teams(exec, label, size / Kernel::tile_size + 1, Kernel{chain, in, size, keep, out, count});
}

}  // namespace thresher::detail
