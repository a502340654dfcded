#pragma once

// A stage that looks clusters up in a map of the pixels checks here that the map covers them.

#include "clusters/each.hpp"
#include "clusters/payloads.hpp"

namespace thresher::detail {

/// Counts the centres that lie outside a frame.
struct CountOutside {
  std::uint16_t const* x;
  std::uint16_t const* y;
  Index rows;
  Index cols;
  Index* count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    if (x[i] >= cols || y[i] >= rows) add_atomically(*count, 1);
  }
};

/// Waits, and throws if a centre lies outside the map. `counter` is a workspace that the caller keeps.
template <class Exec>
void check_centres(Exec const& exec, Vector<Index, Exec>& counter, Payloads const& clusters, Index rows, Index cols,
                   char const* map) {
  Index* const count = at_least(exec, counter, "thresher::clusters::outside", 1);
  Kokkos::deep_copy(exec, counter, Index{0});
  launch_each(exec, "thresher::clusters::centres", clusters.count,
              CountOutside{clusters.x, clusters.y, rows, cols, count});
  require(to_host(exec, counter).front() == 0, "some clusters lie outside the ", rows, " rows and ", cols,
          " columns of ", map);
}

}  // namespace thresher::detail
