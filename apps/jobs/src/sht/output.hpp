#pragma once

#include "sht/inputs.hpp"

namespace thresher::jobs {

/// The file that `thresher sht` writes: HEALPix's FITS if its name ends so, and otherwise HDF5.
class SkyOutput {
 public:
  /// Keeps references to both.
  static std::unique_ptr<SkyOutput> open(ShtOptions const& options, SkyInputs const& inputs);

  SkyOutput() = default;
  SkyOutput(SkyOutput const&) = delete;
  SkyOutput& operator=(SkyOutput const&) = delete;
  virtual ~SkyOutput() = default;

  /// `values` are maps, a_lm or spectra.
  virtual void add(std::int64_t sky, std::span<double const> values, SkyNotes const& notes,
                   std::vector<sht::Fit> const& fits) = 0;
  virtual void commit() = 0;
};

}  // namespace thresher::jobs
