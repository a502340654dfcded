#pragma once

// The transforms follow healpy's conventions: orthonormal harmonics with the Condon-Shortley sign,
//
//   T = sum a_lm Y_lm        Q +- i U = -sum (E_lm +- i B_lm) (+-2)Y_lm,
//
// of real maps, so only m >= 0 is stored. In double, a map's relative L2 error is below 1e-11 up to nside 2048 and
// lmax 6143. The bits do not depend on the run or the thread count. Wrong sizes and options throw
// std::invalid_argument.

#include <thresher/sht/grid.hpp>
#include <thresher/sht/views.hpp>

#include <functional>
#include <memory>

namespace thresher::sht {

/// Chooses a plan's band and fields.
struct PlanOptions {
  /// By default this is the grid's `usual_lmax`.
  int lmax = -1;
  /// By default this is lmax.
  int mmax = -1;
  /// Lets the plan take Q and U too.
  bool polarised = false;
  /// Gives those pairs of rows another spin, from 0 to lmax. As in healpy's `alm2map_spin`, spin 1 makes the gradient
  /// of a field from E = sqrt(l (l + 1)) a_lm, and spin 0 makes the scalar maps of -E and -B.
  int spin = 2;
  /// Says how many maps a call usually has; any number works, with the same bits. From eight on, a plan that is not
  /// polarised may take more of a GPU's memory, to synthesise eight maps at once on the tensor cores.
  int batch = 1;

  Band band_on(Grid const& grid) const {
    int const degree = lmax == -1 ? grid.usual_lmax() : lmax;
    return {degree, mmax == -1 ? degree : mmax};
  }
};

/// A plan holds the tables and workspace for one grid and band. All its calls enqueue on the instance that it was made
/// with, and allocate nothing. Copies share all that.
template <class Exec>
class Plan {
 public:
  /// Waits. Throws std::runtime_error, before it allocates, if `bytes` do not fit.
  Plan(Exec const& exec, Grid const& grid, PlanOptions const& options = {});

  /// Returns the device memory that such a plan takes at most, to within a few megabytes.
  static std::int64_t bytes(Grid const& grid, PlanOptions const& options = {});

  Exec const& exec() const;
  Grid const& grid() const;
  Band band() const;

  /// Throws unless the plan can transform between these. It looks only at their sizes.
  void check(ComplexIn<Exec> alm, RealIn<Exec> maps, Fields fields) const;

  /// Has `visit` called on the host before each pass over a few rows. It may throw, to end a long call.
  void before_each_pass(std::function<void()> visit);

  /// maps = Y alm. The imaginary parts of m = 0, and E and B below l = spin, are ignored.
  void synthesis(ComplexIn<Exec> alm, RealOut<Exec> maps, Fields fields = Fields::scalar) const;
  /// alm = Y^H maps, without weights: the adjoint under the product in which each m > 0 counts twice.
  void adjoint(RealIn<Exec> maps, ComplexOut<Exec> alm, Fields fields = Fields::scalar) const;

  // For spins 0 and 2 the stages can be called alone. A synthesis is `legendre` and then `ring_fft`.

  /// F_m(ring) = sum over l of a_lm lambda_lm(theta), and likewise for Q and U.
  void legendre(ComplexIn<Exec> alm, RingModes<Exec> const& modes, Fields fields = Fields::scalar) const;
  void legendre_transpose(typename RingModes<Exec>::const_type const& modes, ComplexOut<Exec> alm,
                          Fields fields = Fields::scalar) const;
  /// Orders beyond a ring's Nyquist frequency are folded in.
  void ring_fft(typename RingModes<Exec>::const_type const& modes, RealOut<Exec> maps) const;
  /// F_m(ring) = sum over its pixels of f exp(-i m phi).
  void ring_fft_transpose(RealIn<Exec> maps, RingModes<Exec> const& modes) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace thresher::sht
