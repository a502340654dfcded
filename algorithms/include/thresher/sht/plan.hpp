#pragma once

// Spherical harmonic transforms in healpy's conventions: orthonormal harmonics with the Condon-Shortley sign,
//
//   T = sum a_lm Y_lm        Q +- i U = -sum (E_lm +- i B_lm) (+-2)Y_lm,
//
// of real maps, so only m >= 0 is stored. In double, a map's relative L2 error is below 1e-11 up to nside 2048 and
// lmax 6143. The bits do not depend on the run or the thread count. Wrong sizes and options throw
// std::invalid_argument.

#include <thresher/sht/detail/transformer.hpp>
#include <thresher/sht/grid.hpp>
#include <thresher/sht/views.hpp>

#include <memory>

namespace thresher::sht {

struct PlanOptions {
  /// By default 3 nside - 1, or one less than the rings of a Gauss-Legendre grid.
  int lmax = -1;
  /// By default lmax.
  int mmax = -1;
  /// Lets it take Q and U too.
  bool polarised = false;

  Band band_on(Grid const& grid) const {
    int const usual = (grid.nside() > 0 ? 3 * grid.nside() : static_cast<int>(grid.rings().size())) - 1;
    int const degree = lmax == -1 ? usual : lmax;
    return {degree, mmax == -1 ? degree : mmax};
  }
};

template <class Exec>
class Analysis;

/// The tables and workspace for one grid and band. All its calls enqueue on the instance that it was made with, and
/// allocate nothing.
template <class Exec>
class Plan {
 public:
  /// Waits. Throws std::runtime_error, before it allocates, if `bytes` do not fit.
  Plan(Exec const& exec, Grid const& grid, PlanOptions const& options = {})
      : impl_(std::make_shared<detail::Transformer<Exec>>(exec, grid, options.band_on(grid), options.polarised)) {}
  Plan(Plan&&) noexcept = default;
  Plan& operator=(Plan&&) noexcept = default;
  ~Plan() = default;

  /// The device memory that such a plan takes at most, to within a few megabytes.
  static std::int64_t bytes(Grid const& grid, PlanOptions const& options = {}) {
    return detail::Transformer<Exec>::bytes(grid, options.band_on(grid), options.polarised);
  }

  Grid const& grid() const { return impl_->grid(); }
  Band band() const { return impl_->band(); }

  /// maps = Y alm. The imaginary parts of m = 0, and E and B below l = 2, are ignored.
  template <detail::ComplexRows In, detail::RealRows Out>
    requires detail::Writable<Out>
  void synthesis(In const& alm, Out const& maps, Fields fields = Fields::scalar) {
    impl_->synthesis(rows(alm), rows(maps), fields);
  }

  /// alm = Y^H maps, without weights: the adjoint under the product in which each m > 0 counts twice.
  template <detail::RealRows In, detail::ComplexRows Out>
    requires detail::Writable<Out>
  void adjoint(In const& maps, Out const& alm, Fields fields = Fields::scalar) {
    impl_->adjoint(rows(maps), rows(alm), fields);
  }

  // The stages. A synthesis is `legendre` and then `ring_fft`.

  /// F_m(ring) = sum over l of a_lm lambda_lm(theta), and likewise for Q and U.
  template <detail::ComplexRows In>
  void legendre(In const& alm, RingModes<Exec> const& modes, Fields fields = Fields::scalar) {
    impl_->legendre(rows(alm), modes, fields, false);
  }

  template <detail::ComplexRows Out>
    requires detail::Writable<Out>
  void legendre_transpose(typename RingModes<Exec>::const_type const& modes, Out const& alm,
                          Fields fields = Fields::scalar) {
    impl_->legendre(rows(alm), modes, fields, true);
  }

  /// Orders beyond a ring's Nyquist frequency are folded in.
  template <detail::RealRows Out>
    requires detail::Writable<Out>
  void ring_fft(typename RingModes<Exec>::const_type const& modes, Out const& maps) {
    impl_->ring_fft(modes, rows(maps), false);
  }

  /// F_m(ring) = sum over its pixels of f exp(-i m phi).
  template <detail::RealRows In>
  void ring_fft_transpose(In const& maps, RingModes<Exec> const& modes) {
    impl_->ring_fft(modes, rows(maps), true);
  }

 private:
  friend class Analysis<Exec>;
  friend struct detail::PlanAccess;

  template <class View>
  static detail::Rows rows(View const& view) {
    return detail::Rows::of<Exec>(view);
  }

  std::shared_ptr<detail::Transformer<Exec>> impl_;
};

}  // namespace thresher::sht
