#pragma once

// <thresher/sht/...> on arrays of either precision, whose last axis is a row.

#include "kernel_thread.hpp"

#include <thresher/core/array.hpp>
#include <thresher/sht/fit.hpp>
#include <thresher/sht/grid.hpp>

namespace thresher::python {

/// A plan with the analyses that it has been asked for. Whatever takes maps waits until it has looked at their pixels:
/// UNSEEN counts as 0, and NaN or infinity throws std::invalid_argument.
class SkyPlan {
 public:
  struct Options {
    sht::Band band;
    bool polarised = false;
    std::vector<double> ring_weights;
    std::vector<double> pixel_weights;
  };

  static std::shared_ptr<SkyPlan> make(Where const& where, sht::Grid const& grid, Options const& options);

  SkyPlan() = default;
  SkyPlan(SkyPlan const&) = delete;
  SkyPlan& operator=(SkyPlan const&) = delete;
  virtual ~SkyPlan() = default;

  virtual void synthesis(Where const& where, sht::Fields fields, Array const& alm, Array const& maps) = 0;
  virtual void adjoint(Where const& where, sht::Fields fields, Array const& maps, Array const& alm) = 0;
  virtual void iterate(Where const& where, sht::Fields fields, Array const& maps, Array const& alm, int iterations) = 0;
  virtual std::vector<sht::Fit> least_squares(Where const& where, sht::Fields fields, Array const& maps,
                                              Array const& alm, double tolerance, int max_iterations) = 0;
  /// Waits, and says whether all pixels are finite.
  virtual bool is_finite(Where const& where, Array const& maps) = 0;
};

void spectra(Where const& where, sht::Band band, Array const& first, Array const& second, Array const& out);
void filter(Where const& where, sht::Band band, Array const& filter, Array const& alm);
void draw(Where const& where, sht::Band band, Array const& spectra, Array const& alm, std::uint64_t seed);
void reorder(Where const& where, Array const& in, Array const& out, bool to_ring);

/// Sets `out`, of double, to UNSEEN where `maps` is.
void mark_unseen(Where const& where, Array const& maps, Array const& out);

}  // namespace thresher::python
