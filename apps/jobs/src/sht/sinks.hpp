#pragma once

// A Result of the sky job holds one sky. This header says what its columns are, and opens the Sink that stores them.

#include "sht/task.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Each sky's maps, a_lm or spectra are a column of their own, so that each is verified against its own norm.
inline std::string sky_column(std::int64_t sky) { return "sky " + std::to_string(sky); }
/// This column has a row for each Fit: its residual, its iterations, and 1 if it has converged.
inline constexpr char const* fits_column = "fits";
inline constexpr char const* fractions_column = "fractions";

/// The sink writes HEALPix's FITS if the output's name ends so, and otherwise HDF5. It appends each sky that it has
/// stored to `stored`. It keeps references to both arguments.
std::unique_ptr<Sink> open_sky_sink(SkyTask const& task, std::vector<SkyResult>& stored);

}  // namespace thresher::jobs
