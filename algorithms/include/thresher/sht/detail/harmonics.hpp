#pragma once

#include <thresher/sht/detail/numbers.hpp>

namespace thresher::detail {

inline void check_filter(sht::Band const& band, Rows const& filter, Index rows) {
  require(filter.length > band.lmax, "sht: the filter ends at l = ", filter.length - 1, ", but lmax is ", band.lmax);
  require(filter.count > 0 && rows % filter.count == 0, "sht: the filter has ", filter.count, " rows, but the a_lm ",
          rows);
}

/// The kernels of spectra.hpp and ordering.hpp.
template <class Exec>
struct Harmonics {
  static void spectra(Exec const& exec, sht::Band band, Rows const& first, Rows const& second, Rows const& out);
  static void filter(Exec const& exec, sht::Band band, Rows const& filter, Rows const& alm);
  static void draw(Exec const& exec, sht::Band band, Rows const& spectra, Rows const& alm, std::uint64_t seed,
                   std::uint64_t first_sky);
  static void reorder(Exec const& exec, Rows const& in, Rows const& out, bool to_ring);
};

}  // namespace thresher::detail
