// These kernels draw the a_lm of Gaussian skies.

#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/philox.hpp>
#include <thresher/sht/spectra.hpp>

namespace thresher::detail {
namespace {

/// Gives the independent normal numbers of one sky. Each has variance 1, and is real for m = 0.
struct WhiteSky {
  std::uint64_t seed;
  std::uint64_t sky;

  KOKKOS_FORCEINLINE_FUNCTION Complex operator()(int field, int l, int m) const {
    return shaped(uniform(field, l, m), m);
  }

  /// Returns two numbers in [0, 1).
  KOKKOS_FORCEINLINE_FUNCTION Complex uniform(int field, int l, int m) const {
    // A sky has four streams, and further fields take the counter's bits above those of l.
    std::uint64_t const place = (static_cast<std::uint64_t>(field / 4) << 16 | static_cast<unsigned>(l)) << 32 | m;
    auto const bits = philox(seed, 4 * sky + field % 4, place);
    return {unit_double(bits.words[0], bits.words[1]), unit_double(bits.words[2], bits.words[3])};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Complex shaped(Complex uniform, int m) {
    double const radius = math::sqrt((m == 0 ? -2.0 : -1.0) * logarithm(1 - uniform.re));
    double const turn = 2 * uniform.im - 1;
    double const imaginary = radius * sine(std::numbers::pi * (0.5 - math::fabs(turn)));
    return {radius * sine(std::numbers::pi * turn), m == 0 ? 0 : imaginary};
  }
};

/// Draws any number of fields. Each mixes the white numbers of those up to itself, so the last is mixed first.
struct DrawMixed {
  sht::Band band;
  Matrix mixing;
  Matrix alm;
  WhiteSky normal;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    auto const fields = static_cast<int>(alm.count);
    share.each(m, band.lmax + 1, [&](int l) {
      Index const place = band.index(l, m);
      for (int i = 0; i < fields; ++i) alm.set(i * alm.length + place, normal(i, l, m));
      for (Index i = fields - 1; i >= 0; --i) {
        Complex sum{};
        for (Index j = 0; j <= i; ++j)
          sum = sum + alm.complex(j * alm.length + place) * mixing.real((i * (i + 1) / 2 + j) * mixing.length + l);
        alm.set(i * alm.length + place, sum);
      }
    });
  }
};

/// Draws one sky. Three independent normal numbers are mixed by the Cholesky factor of the covariance of T, E and B.
/// Spectra that were rounded may correlate a little more than fully, so the parts that a field shares are limited.
struct Draw {
  sht::Band band;
  Matrix spectra;
  Matrix alm;
  WhiteSky normal;
  int lowest;  // degree of E and B

  /// A CPU draws the normal numbers of many degrees at once, since that vectorises.
  template <int Threads>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int m, Share<Threads> const& share) const {
    constexpr int run = Threads == 1 ? 32 : 1;
    share.each(0, (band.lmax - m) / run + 1, [&](int i) {
      int const first = m + i * run;
      double parts[3][2][run];
      repeat<3>([&](int field) {
        if (field >= alm.count) return;
        auto const keep = [&](int k, Complex value) {
          parts[field][0][k] = value.re;
          parts[field][1][k] = value.im;
        };
        for (int k = 0; k < run; ++k) keep(k, normal.uniform(field, first + k, m));
        for (int k = 0; k < run; ++k) keep(k, WhiteSky::shaped({parts[field][0][k], parts[field][1][k]}, m));
      });
      for (int k = 0; k < min(run, band.lmax + 1 - first); ++k)
        mix(first + k, m, [&](int field) { return Complex{parts[field][0][k], parts[field][1][k]}; });
    });
  }

  template <class Normal>
  KOKKOS_FORCEINLINE_FUNCTION void mix(int l, int m, Normal const& normal_of) const {
    auto const power = [&](int row) { return row < spectra.count ? spectra.real(row * spectra.length + l) : 0; };
    double const t = math::sqrt(power(0));
    Complex const of_t = normal_of(0);
    alm.set(band.index(l, m), of_t * t);
    if (alm.count == 1) return;
    double const e_with_t = t > 0 ? power(3) / t : 0;
    double const e_alone = math::sqrt(max(fused(-e_with_t, e_with_t, power(1)), 0.0));
    double const b_with_t = t > 0 ? power(5) / t : 0;
    double const b_left = max(fused(-b_with_t, b_with_t, power(2)), 0.0);
    double const wanted = e_alone > 0 ? fused(-e_with_t, b_with_t, power(4)) / e_alone : 0;
    double const b_with_e = min(max(wanted, -math::sqrt(b_left)), math::sqrt(b_left));
    double const b_alone = math::sqrt(max(fused(-b_with_e, b_with_e, b_left), 0.0));
    Complex const of_e = normal_of(1);
    Complex const e = of_t * e_with_t + of_e * e_alone;
    Complex const b = of_t * b_with_t + of_e * b_with_e + normal_of(2) * b_alone;
    alm.set(alm.length + band.index(l, m), l < lowest ? Complex{} : e);
    alm.set(2 * alm.length + band.index(l, m), l < lowest ? Complex{} : b);
  }
};

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
void correlated_alm(Exec const& exec, Band band, RealIn<Exec> mixing, ComplexOut<Exec> alm,
                    RandomSkyOptions const& options) {
  check_alm(band, alm);
  require(alm.count <= 1 << 18 && mixing.count == alm.count * (alm.count + 1) / 2 && mixing.length > band.lmax,
          "sht: the mixing is ", mixing.count, " x ", mixing.length, ", which does not suit ", alm.count,
          " fields and lmax ", band.lmax);
  detail::each_row(exec, "thresher::sht::draw", band.mmax + 1,
                   detail::DrawMixed{band, mixing, alm, {options.seed, options.first_sky}});
}

template <class Exec>
void random_alm(Exec const& exec, Band band, RealIn<Exec> power, ComplexOut<Exec> alm,
                RandomSkyOptions const& options) {
  check_alm(band, alm);
  require(power.count == 1 || power.count == 4 || power.count == 6, "sht: there are ", power.count,
          " spectra, but TT, or TT, EE, BB and TE, or those with EB and TB are needed");
  require(power.length > band.lmax, "sht: the spectra end at l = ", power.length - 1, ", but lmax is ", band.lmax);
  auto const fields = power.count == 1 ? Fields::scalar : Fields::tqu;
  detail::check_skies(alm.count, fields);
  Index const rows = rows_of(fields);
  for (Index sky = 0; sky < alm.count / rows; ++sky) {
    detail::each_row(exec, "thresher::sht::draw", band.mmax + 1,
                     detail::Draw{band,
                                  power,
                                  alm.from(sky * rows, rows),
                                  {options.seed, options.first_sky + sky},
                                  options.draws_low_degrees ? 0 : 2});
  }
}

#define THRESHER_INSTANTIATE(Exec)                                                                      \
  template void random_alm(Exec const&, Band, RealIn<Exec>, ComplexOut<Exec>, RandomSkyOptions const&); \
  template void correlated_alm(Exec const&, Band, RealIn<Exec>, ComplexOut<Exec>, RandomSkyOptions const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
