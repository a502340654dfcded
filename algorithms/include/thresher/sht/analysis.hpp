#pragma once

// An analysis goes from maps to a_lm. With the quadrature's weights W, a first estimate is a = Y^H W f. On a
// Gauss-Legendre grid that is exact. On HEALPix it is not, and is refined by iteration or by least squares.

#include <thresher/sht/fit.hpp>
#include <thresher/sht/plan.hpp>

#include <vector>

namespace thresher::detail {
template <class Exec>
struct Analyser;
}

namespace thresher::sht {

/// Says which fields an analysis takes, and with which weights.
struct AnalysisOptions {
  Fields fields = Fields::scalar;
  /// The weights are as in HEALPix's files, each less 1: for the 2 nside rings down to the equator, or in the
  /// compressed form of pixel weights, (3 nside + 1) (nside + 1) / 4 of them. healpy does not iterate with pixel
  /// weights.
  std::vector<double> ring_weights{};
  std::vector<double> pixel_weights{};
};

/// An analysis holds weights and workspace, and takes batches a sky at a time. It shares the plan's instance, tables
/// and workspace, and keeps them alive. Copies share all that too. Nothing leaves the device.
template <class Exec>
class Analysis {
 public:
  /// Waits. Throws std::runtime_error if its workspace does not fit: two skies' maps and three skies' a_lm, in double.
  explicit Analysis(Plan<Exec> const& plan, AnalysisOptions const& options = {});

  /// Returns the device memory that its workspace takes, to within a few megabytes.
  static std::int64_t bytes(Grid const& grid, Band band, Fields fields) {
    return rows_of(fields) * (16 * grid.pixels() + 48 * band.size());
  }

  /// Enqueues healpy's map2alm: the first estimate, and `iterations` times a += Y^H W (f - Y a). Above an lmax of
  /// about 2.6 nside that converges slowly, and from about 4 nside on it diverges. Pixels must be finite.
  ///
  /// It can diverge only with weights of the caller's, or with a band beyond the grid's own (lmax = 3 nside - 1 on
  /// HEALPix). There it waits, and throws `Diverged` if the last correction is over a tenth larger than an earlier one.
  /// Beyond that band it computes at least three corrections to judge this, unless `iterations` is 0. From an lmax of
  /// 3.5 nside on it also throws if they have stopped shrinking, and changed a C_l up to l = nside by over 5%.
  void iterate(RealIn<Exec> maps, ComplexOut<Exec> alm, int iterations = 3);

  /// Enqueues the adjoint of `iterate`, under the same product as Plan::adjoint. Gradients flow back through this.
  void iterate_adjoint(ComplexIn<Exec> alm, RealOut<Exec> maps, int iterations = 3);

  /// Minimises |f - Y a| by conjugate gradients, which cannot diverge. Waits, and returns a fit for each sky. One that
  /// has not `converged` leaves the best a_lm so far.
  std::vector<Fit> least_squares(RealIn<Exec> maps, ComplexOut<Exec> alm, LeastSquaresOptions const& options = {});

  /// Waits, and returns |f - Y a| / |f| for each sky; 0 for an empty one.
  std::vector<double> residuals(RealIn<Exec> maps, ComplexIn<Exec> alm);

  /// Enqueues `iterate`, a filter and a synthesis. `beam` is b_l as [row of a sky, l], or has one row for all; see
  /// spectra.hpp. `out` may be `maps`. It waits and throws where `iterate` does.
  void smooth(RealIn<Exec> maps, RealIn<Exec> beam, RealOut<Exec> out, int iterations = 3);

 private:
  std::shared_ptr<detail::Analyser<Exec>> state_;
};

}  // namespace thresher::sht
