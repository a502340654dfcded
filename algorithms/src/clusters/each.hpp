#pragma once

// The stages that follow the finder share these tools for work on lists.

#include <thresher/core/detail/team.hpp>
#include <thresher/core/memory.hpp>

namespace thresher::detail {

/// Calls a functor with the number of each item.
template <class Exec, class Work>
struct EachKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int tile = tuned<Exec>(threads, 1024);
  struct Shared {};

  Work work;
  Index count;

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    Work const own = work;  // which no store can change
    Index const end = min((team.index() + 1) * tile, count);
    for (Index i = team.index() * tile + team.rank(); i < end; i += threads) own(i);
  }
};

/// Enqueues work(0) to work(count - 1), in any order.
template <class Exec, class Work>
void launch_each(Exec const& exec, char const* label, Index count, Work const& work) {
  using Kernel = EachKernel<Exec, Work>;
  launch_teams(exec, label, divide_up(count, Kernel::tile), Kernel{work, count});
}

/// Returns zeros on the device, or throws if they do not fit there.
template <class T, class Exec>
Vector<T, Exec> zeros_on(Exec const& exec, char const* label, Index size, std::string const& purpose) {
  require_memory<Exec>(size * static_cast<Index>(sizeof(T)), purpose);
  auto values = allocate<T>(exec, label, size);
  Kokkos::deep_copy(exec, values, T{});
  return values;
}

/// Returns null for an empty View, whose own pointer need not be.
template <class View>
auto* data_or_null(View const& view) {
  return view.size() > 0 ? view.data() : nullptr;
}

}  // namespace thresher::detail
