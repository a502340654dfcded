#pragma once

// A chain gives each tile of a kernel the sum over all earlier tiles, within that one kernel. A tile first publishes
// its own sum; it then adds up those of its predecessors until it meets one that already knows its running total (the
// "decoupled look-back" of Merrill and Garland). How far it looks varies from run to run, so only integers are summed.

#include <thresher/core/detail/team.hpp>
#include <thresher/core/detail/transform.hpp>

namespace thresher::detail {

/// Is one launch's view of a ChainStorage. `T` is std::uint32_t or std::uint64_t.
template <class Exec, class T>
struct TileChain {
  template <int Warps>
  struct Scratch {
    T sums[Warps];
    T before;
  };

  std::uint64_t* states;
  std::uint64_t* ticket;
  std::uint32_t launch;

  /// The tile that `team` works on. A tile may wait only for tiles that have started. A GPU starts teams in order;
  /// OpenMP deals each thread a block of them, so there they draw tickets.
  template <class TeamType>
  KOKKOS_FORCEINLINE_FUNCTION Index claim(TeamType const& team) const {
    if constexpr (is_gpu<Exec>) {
      return team.index();
    } else {
      return static_cast<Index>(Kokkos::atomic_fetch_add(ticket, std::uint64_t{1}));
    }
  }

  /// The sum of `warp_total` over all earlier tiles and this tile's earlier warps. The whole team calls it, once.
  template <class TeamType>
  KOKKOS_FORCEINLINE_FUNCTION T before_warp(TeamType const& team, Index tile, T warp_total,
                                            Scratch<TeamType::warps>& scratch) const {
    if (team.lane() == 0) scratch.sums[team.warp()] = warp_total;
    team.barrier();
    T const sum = team.lane() < TeamType::warps ? scratch.sums[team.lane()] : 0;
    T const inclusive = team.warp_inclusive_sum(sum);
    T const within = shuffle(static_cast<T>(inclusive - sum), team.warp());
    if (team.warp() == 0) {
      T const before = look_back(team, tile, shuffle(inclusive, TeamType::lanes - 1));
      if (team.lane() == 0) scratch.before = before;
    }
    team.barrier();
    return scratch.before + within;
  }

 private:
  // Each word holds 32 bits of the value under a tag of the launch and the kind, so it needs no fence, and no clearing
  // between launches.
  static constexpr int words = sizeof(T) / 4;
  struct State {
    T value;
    bool is_running_total;
  };

  KOKKOS_FORCEINLINE_FUNCTION void publish(Index tile, State state) const {
    std::uint64_t const tag = 2 * launch + (state.is_running_total ? 1 : 0);
    THRESHER_UNROLL
    for (int w = 0; w < words; ++w) {
      store_relaxed(states[tile * words + w], tag << 32 | static_cast<std::uint32_t>(state.value >> (32 * w)));
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION State await(Index tile) const {
    for (;; back_off()) {
      std::uint64_t const low = load_relaxed(states[tile * words]);
      std::uint64_t const high = words == 2 ? load_relaxed(states[tile * words + 1]) : low;
      if (low >> 33 == launch && low >> 32 == high >> 32) {
        return {static_cast<T>(high << 32 | static_cast<std::uint32_t>(low)), (low >> 32 & 1) != 0};
      }
    }
  }

  template <class TeamType>
  KOKKOS_FORCEINLINE_FUNCTION T look_back(TeamType const& team, Index tile, T total) const {
    if (team.lane() == 0) publish(tile, {total, false});
    T before = 0;
    std::uint32_t known = 0;
    for (Index other = tile - 1 - team.lane(); known == 0; other -= TeamType::lanes) {
      State const state = other < 0 ? State{0, true} : await(other);
      known = ballot(state.is_running_total);
      if (known == 0 || team.lane() <= lowest_bit(known)) before += state.value;
    }
    before = team.warp_sum(before);
    if (team.lane() == 0) publish(tile, {static_cast<T>(before + total), true});
    return before;
  }
};

/// Owns the workspace of scans and compactions of up to `capacity` elements. Use it on one instance at a time.
template <class Exec>
class ChainStorage {
 public:
  static constexpr Index min_tile = 2048;

  ChainStorage(Exec const& exec, std::string const& label, Index capacity)
      : capacity_(capacity), words_(allocate<std::uint64_t>(exec, label, header + 2 * (capacity / min_tile + 1))) {}

  template <class T>
  TileChain<Exec, T> start(Exec const& exec, std::string const& label, Index size) {
    require(size <= capacity_, label, ": ", size, " elements, but the workspace was made for ", capacity_);
    if (launch_ == last_launch) {
      fill(exec, label + "_clear", words_, 0);
      launch_ = 0;
    }
    if constexpr (!is_gpu<Exec>) words_(0) = 0;
    return {words_.data() + header, words_.data(), ++launch_};
  }

 private:
  static constexpr Index header = 16;  // the ticket, on a cache line of its own
  static constexpr std::uint32_t last_launch = (1U << 31) - 1;

  Index capacity_;
  Vector<std::uint64_t, Exec> words_;
  std::uint32_t launch_ = last_launch;
};

}  // namespace thresher::detail
