#pragma once

#include "sht/task.hpp"

#include <thresher/engine/engine.hpp>
#include <thresher/io/sky/workspace_file.hpp>
#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Says how the skies of a job are decoupled.
struct DecoupleTask {
  /// Checks the headers of the maps and the masks, or reads a stored workspace. Keeps a reference to `options`.
  explicit DecoupleTask(ShtOptions const& options);

  /// Returns each mask on the host, in RING order.
  std::vector<Array> read_masks() const;
  bool has_two_skies() const { return skies.maps() == 2; }

  SkyTask skies;
  /// The first pass of the job adds what a stored one has already: the blocks, and the masks if they are to be kept.
  io::sky::StoredWorkspace stored;
  std::vector<std::string> mask_files;
  /// These are the mean products of the two skies' masks, for T and for any polarisation.
  std::vector<double> sky_fractions;
};

// A Result of the job holds one sky in these columns, each with a row for each spectrum.

inline std::string bandpowers_column(std::int64_t sky) { return "the bandpowers of sky " + std::to_string(sky); }
inline std::string pseudo_column(std::int64_t sky) { return "the pseudo-spectra of sky " + std::to_string(sky); }
inline std::string covariance_column(std::int64_t sky) { return "the covariance of sky " + std::to_string(sky); }

/// Keeps a reference to `task`.
std::unique_ptr<Sink> open_bandpower_sink(DecoupleTask const& task);

}  // namespace thresher::jobs
