#pragma once

// All team kernels are launched through this header. A kernel is a struct with
//
//   static constexpr int threads;   // in a team: a multiple of 32 on a GPU, 1 on the host
//   static constexpr int resident;  // teams wanted on a multiprocessor, which caps the registers
//   struct Shared { ... };          // the team's scratch, uninitialised
//   KOKKOS_FUNCTION void operator()(Team<Exec, threads> const&, Shared&) const;
//
// A GPU that has no room for `resident` teams gets fewer.

#include <thresher/core/check.hpp>
#include <thresher/core/detail/backend.hpp>
#include <thresher/core/detail/gpu_limits.hpp>
#include <thresher/core/detail/intrinsics.hpp>

#include <limits>
#include <string>

namespace thresher::detail {

/// A team on the host is one thread, so its number says all about it.
struct HostMember {
  int number;

  KOKKOS_FORCEINLINE_FUNCTION int league_rank() const { return number; }
  KOKKOS_FORCEINLINE_FUNCTION static int team_rank() { return 0; }
};

template <class Exec>
using TeamMember = std::conditional_t<is_gpu<Exec>, typename Kokkos::TeamPolicy<Exec>::member_type, HostMember>;

/// Wraps a Kokkos team whose size is known at compile time, and gives it collective operations.
template <class Exec, int Threads>
class Team {
 public:
  static constexpr int size = Threads;
  static constexpr int lanes = tuned<Exec>(32, 1);
  static constexpr int warps = size / lanes;
  static_assert(is_gpu<Exec> ? size % lanes == 0 : size == 1);

  KOKKOS_FUNCTION explicit Team(TeamMember<Exec> const& member) : member_(member) {}

  KOKKOS_FORCEINLINE_FUNCTION Index index() const { return member_.league_rank(); }
  KOKKOS_FORCEINLINE_FUNCTION int rank() const { return size == 1 ? 0 : member_.team_rank(); }
  KOKKOS_FORCEINLINE_FUNCTION int lane() const { return rank() & (lanes - 1); }
  KOKKOS_FORCEINLINE_FUNCTION int warp() const { return static_cast<int>(static_cast<unsigned>(rank()) / lanes); }

  KOKKOS_FORCEINLINE_FUNCTION void barrier() const {
    if constexpr (size > 1) synchronise_block();
  }

  /// The sum of `value` over this lane and those below it.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T warp_inclusive_sum(T value) const {
    THRESHER_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2) {
      T const below = shuffle(value, lane() - distance);
      if (lane() >= distance) value += below;
    }
    return value;
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T warp_sum(T value) const {
    THRESHER_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2) value += shuffle(value, lane() ^ distance);
    return value;
  }

  template <class T>
  struct Prefix {
    T before;
    T total;
  };

  /// The sum of `value` over lower ranks, and over all. `scratch` is free again after the next barrier.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Prefix<T> exclusive_sum(T value, T (&scratch)[warps]) const {
    T const inclusive = warp_inclusive_sum(value);
    if (lane() == lanes - 1) scratch[warp()] = inclusive;
    barrier();
    Prefix<T> prefix{inclusive - value, 0};
    THRESHER_UNROLL
    for (int w = 0; w < warps; ++w) {
      if (w < warp()) prefix.before += scratch[w];
      prefix.total += scratch[w];
    }
    return prefix;
  }

  /// Joins the values in a fixed order, and returns the result to rank 0 alone.
  template <class Op, class T>
  KOKKOS_FORCEINLINE_FUNCTION T reduce(Op const& op, T value, T (&scratch)[warps]) const {
    THRESHER_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2) op.join(value, shuffle(value, lane() + distance));
    if (lane() == 0) scratch[warp()] = value;
    barrier();
    if (rank() == 0) {
      for (int w = 1; w < warps; ++w) op.join(value, scratch[w]);
    }
    return value;
  }

  /// Adds to a counter in the team's scratch.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void add_shared(T& counter, T amount) const {
    if constexpr (size == 1) {
      counter += amount;
    } else {
      Kokkos::atomic_fetch_add(&counter, amount);
    }
  }

 private:
  TeamMember<Exec> const& member_;
};

using HostPolicy = Kokkos::TeamPolicy<Kokkos::OpenMP>;

/// Is the functor that Kokkos launches. The numbers are template arguments so that a test can read them from a binary's
/// symbols.
template <class Exec, class Kernel, int ScratchBytes, int Wanted>
struct TeamLaunch {
  using Shared = typename Kernel::Shared;
  static_assert(Kernel::threads <= max_team_threads);
  static_assert(scratch_with_kokkos(Kernel::threads, ScratchBytes) <= max_team_scratch);

  Kernel kernel;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamMember<Exec> const& member) const {
    Team<Exec, Kernel::threads> const team(member);
    if constexpr (ScratchBytes > 0) {
      kernel(team, in_scratch<Shared>(member.team_shmem().get_shmem_aligned(sizeof(Shared), alignof(Shared))));
    } else {
      Shared shared;
      kernel(team, shared);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(HostPolicy::member_type const& member) const
    requires(!is_gpu<Exec>)
  {
    (*this)(HostMember{member.league_rank()});
  }
};

/// Runs `team` for each number below `teams`. It is no template, since Kokkos's launch takes longer to compile than
/// most kernels do.
inline void launch_on_host(Kokkos::OpenMP const& exec, std::string const& label, int teams, void const* launch,
                           void (*team)(void const*, int)) {
  if (Solo const* const solo = Solo::current(); solo != nullptr) {
    Stopwatch const watch(solo->timings(), label.c_str());
    for (int number = 0; number < teams; ++number) team(launch, number);
  } else {
    Kokkos::parallel_for(label, HostPolicy(exec, teams, 1),
                         [=](HostPolicy::member_type const& member) { team(launch, member.league_rank()); });
  }
}

/// Enqueues `teams` teams of `kernel` on `exec`.
template <class Exec, class Kernel>
void launch_teams(Exec const& exec, std::string const& label, Index teams, Kernel const& kernel) {
  require(teams <= std::numeric_limits<int>::max(), label, ": ", teams, " teams are more than one launch takes");
  if (teams == 0) return;
  using Shared = typename Kernel::Shared;
  constexpr int scratch_bytes = is_gpu<Exec> && !std::is_empty_v<Shared> ? sizeof(Shared) + alignof(Shared) : 0;
  constexpr int resident = teams_that_fit_this_build(Kernel::threads, scratch_bytes, Kernel::resident);
  using Launch = TeamLaunch<Exec, Kernel, scratch_bytes, Kernel::resident>;
  // A kernel that holds a View needs Kokkos's own copy, in which the threads do not count their references to it.
  if constexpr (!is_gpu<Exec> && std::is_trivially_copyable_v<Kernel>) {
    Launch const launch{kernel};
    launch_on_host(exec, label, static_cast<int>(teams), &launch,
                   [](void const* own, int number) { (*static_cast<Launch const*>(own))(HostMember{number}); });
  } else {
    if (Solo::current() != nullptr) throw std::logic_error(label + " holds a View, so a Solo cannot run it");
    using Bounds = Kokkos::LaunchBounds<Kernel::threads, resident>;
    Kokkos::TeamPolicy<Exec, Bounds> policy(exec, static_cast<int>(teams), Kernel::threads);
    if constexpr (scratch_bytes > 0) policy.set_scratch_size(0, Kokkos::PerTeam(scratch_bytes));
    // Without the hint a functor over 512 bytes goes through a buffer that all streams share.
    namespace hints = Kokkos::Experimental;
    Kokkos::parallel_for(label, hints::require(policy, hints::WorkItemProperty::HintLightWeight), Launch{kernel});
  }
}

}  // namespace thresher::detail
