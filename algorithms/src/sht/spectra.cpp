// These kernels take the spectra of a_lm, and filter them.

#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/sht/spectra.hpp>

namespace thresher::detail {
namespace {

/// A thread adds up a few neighbouring degrees, in the order of m.
template <int Threads, int Degrees>
struct CrossPower {
  sht::Band band;
  Matrix first;
  Matrix second;
  Matrix out;

  KOKKOS_FORCEINLINE_FUNCTION int blocks() const { return band.lmax / (Threads * Degrees) + 1; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share<Threads> const& share) const {
    // The pairs of rows go diagonal by diagonal.
    Index const spectrum = row % out.count;
    Index left = spectrum;
    Index apart = 0;
    for (; left >= first.count - apart; ++apart) left -= first.count - apart;
    Matrix const a = first.row(left);
    Matrix const b = second.row(left + apart);

    int const begin = ((blocks() - 1 - static_cast<int>(row / out.count)) * Threads + share.rank) * Degrees;
    int const count = min(Degrees, band.lmax + 1 - begin);
    double sums[Degrees] = {};
    for (int m = 0; m <= min(band.mmax, begin + count - 1) && count > 0; ++m) {
      for (int i = Degrees == 1 ? 0 : max(m - begin, 0); i < (Degrees == 1 ? 1 : count); ++i) {
        Complex const x = a.complex(band.index(begin + i, m));
        Complex const y = b.complex(band.index(begin + i, m));
        sums[i] += (m == 0 ? 1 : 2) * (x.re * y.re + (m == 0 ? 0 : x.im * y.im));
      }
    }
    for (int i = 0; i < min(count, Degrees); ++i)
      out.set(spectrum * out.length + begin + i, sums[i] / (2 * (begin + i) + 1));
  }
};

struct Filter {
  sht::Band band;
  Matrix filter;
  Matrix alm;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    share.each(m, band.lmax + 1, [&](int l) {
      Complex const value = alm.complex(band.index(l, m));
      alm.set(band.index(l, m), filter.parts == 1 ? value * filter.real(l) : value * filter.complex(l));
    });
  }
};

template <class Exec>
void multiply_rows(Exec const& exec, sht::Band band, Matrix const& b, Matrix const& alm) {
  check_alm(band, alm);
  check_filter(band, b, alm.count);
  for (Index row = 0; row < alm.count; ++row)
    each_row(exec, "thresher::sht::filter", band.mmax + 1, Filter{band, b.row(row % b.count), alm.row(row)});
}

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
void cross_spectra(Exec const& exec, Band band, ComplexIn<Exec> first, ComplexIn<Exec> second, RealOut<Exec> out) {
  using detail::tuned;
  check_alm(band, first);
  check_alm(band, second);
  require(first.count == second.count && first.count <= 256, "sht: the a_lm have ", first.count, " and ", second.count,
          " rows, but must have the same number, of at most 256");
  require(out.count == first.count * (first.count + 1) / 2 && out.length == band.lmax + 1, "sht: the spectra are ",
          out.count, " x ", out.length, ", but must be ", first.count * (first.count + 1) / 2, " x ", band.lmax + 1);
  detail::CrossPower<tuned<Exec>(32, 1), tuned<Exec>(1, 64)> const body{band, first, second, out};
  detail::each_row<32>(exec, "thresher::sht::spectra", body.blocks() * static_cast<int>(out.count), body);
}

template <class Exec>
void filter(Exec const& exec, Band band, RealIn<Exec> b, ComplexOut<Exec> alm) {
  detail::multiply_rows(exec, band, b, alm);
}

template <class Exec>
void complex_filter(Exec const& exec, Band band, ComplexIn<Exec> b, ComplexOut<Exec> alm) {
  detail::multiply_rows(exec, band, b, alm);
}

#define THRESHER_INSTANTIATE(Exec)                                                                 \
  template void cross_spectra(Exec const&, Band, ComplexIn<Exec>, ComplexIn<Exec>, RealOut<Exec>); \
  template void filter(Exec const&, Band, RealIn<Exec>, ComplexOut<Exec>);                         \
  template void complex_filter(Exec const&, Band, ComplexIn<Exec>, ComplexOut<Exec>);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
