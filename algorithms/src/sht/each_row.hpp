#pragma once

// These helpers launch work over rows of uneven length.

#include <thresher/core/detail/team.hpp>

#include <atomic>

namespace thresher::detail {

/// Calls `body(worker, i)` for each i below `count`. Each thread takes the next `grain` of them whenever it is free, so
/// the longest should come first. `worker` is below `exec.concurrency()`.
template <class Body>
void take_turns(Kokkos::OpenMP const& exec, std::string const& label, int count, int grain, Body const& body) {
  std::atomic<int> next = 0;
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::OpenMP>(exec, 0, exec.concurrency()), [&](int worker) {
    for (int first = next.fetch_add(grain); first < count; first = next.fetch_add(grain)) {
      for (int i = first; i < min(first + grain, count); ++i) body(worker, i);
    }
  });
}

/// A share is one thread's part of a row.
template <int Threads>
struct Share {
  int rank = 0;

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each(int begin, int end, Visit const& visit) const {
    for (int i = begin + rank; i < end; i += Threads) visit(i);
  }
};

/// Runs the body of `each_row` for one team's row.
template <class Exec, int Threads, class Body>
struct RowKernel {
  static constexpr int threads = Threads;
  static constexpr int resident = 2;
  struct Shared {};

  Body body;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    body(static_cast<int>(team.index()), Share<threads>{team.rank()});
  }
};

/// Enqueues `body(row, share)` for each row. A GPU gives a row to a team of `Threads`.
template <int Threads = 256, class Exec, class Body>
void each_row(Exec const& exec, std::string const& label, int rows, Body const& body) {
  if constexpr (is_gpu<Exec>) {
    launch_teams(exec, label, rows, RowKernel<Exec, Threads, Body>{body});
  } else {
    take_turns(exec, label, rows, 1 + rows / 512, [&](int /*worker*/, int row) {
      Body const copy = body;  // which no store can change
      copy(row, Share<1>{});
    });
  }
}

}  // namespace thresher::detail
