#pragma once

// This job transforms sky maps from files to a file.

#include <thresher/io/sky/spectra.hpp>
#include <thresher/io/sky/workspace_file.hpp>
#include <thresher/jobs/job.hpp>
#include <thresher/sht/decoupler.hpp>
#include <thresher/sht/fit.hpp>
#include <thresher/sht/grid.hpp>

#include <optional>
#include <string>
#include <vector>

namespace thresher::jobs {

/// Names what the job does. `simulate` is `synfast` of a built-in spectrum.
enum class SkyOperation : std::uint8_t { map2alm, anafast, decouple, smooth, rotate, alm2map, synfast, simulate };

constexpr bool reads_maps(SkyOperation operation) { return operation <= SkyOperation::rotate; }
constexpr bool writes_maps(SkyOperation operation) { return operation >= SkyOperation::smooth; }

/// Gives the order of the pixels, for a file that does not state its own.
enum class Ordering : std::uint8_t { as_stated, ring, nested };

/// Says how masks are undone. The first map's mask and beam are those of ShtOptions, and serve for any that is not
/// given.
struct DecoupleOptions {
  std::string polarisation_mask{};
  std::string second_mask{};
  std::string second_polarisation_mask{};
  std::optional<double> second_fwhm_arcmin{};
  std::string second_beam{};
  sht::Apodisation apodisation{};
  int mask_lmax = -1;
  bool purifies_e = false;
  bool purifies_b = false;
  /// Bins have one width from `lmin` on, or else edges.
  int bin_width = 0;
  int lmin = 2;
  std::vector<std::int64_t> bin_edges{};
  bool of_dl = false;
  /// A stored workspace takes the place of all the above.
  std::string workspace{};

  bool has_covariance = false;
  bool omits_windows = false;
  bool keeps_workspace = false;
};

/// Says what the job is to do. Files are named as users give them, and a name is empty if there is no such file.
struct ShtOptions {
  SkyOperation operation = SkyOperation::map2alm;
  std::vector<std::string> inputs{};
  Output output{};
  Execution execution{};
  int lmax = -1;
  int mmax = -1;
  std::vector<std::string> columns{};
  bool temperature_only = false;
  bool float32_output = false;

  // These apply to maps that are read.
  std::string second_map{};
  Ordering ordering = Ordering::as_stated;
  std::string mask{};
  std::string mask_column{};
  bool nan_is_unseen = false;
  bool remove_monopole = false;
  int iterations = 3;
  /// Asks for least squares.
  std::optional<double> tolerance{};
  int max_iterations = sht::LeastSquaresOptions().max_iterations;
  std::string ring_weights{};
  std::string pixel_weights{};

  // These apply to maps that are written.
  int nside = 0;
  bool nested_output = false;
  std::optional<double> fwhm_arcmin{};
  std::string beam{};
  std::string pixel_window{};
  io::sky::Power power = io::sky::Power::as_marked;
  std::uint64_t seed = 0;
  /// Instead of an nside, maps may get the grid of this file, or that of a whole sky in CAR.
  std::string like{};
  std::optional<double> car_arcmin{};

  // A rotation goes between the frames G, E and C, or by Euler's angles.
  std::string from_frame{};
  std::string to_frame{};
  std::vector<double> euler_degrees{};

  DecoupleOptions decoupling{};
};

/// Says how the analysis of one input went.
struct SkyResult {
  /// Each map that was analysed has a fit.
  std::vector<sht::Fit> fits;
  /// These are the mean products of the two maps' masks, for T and for Q. There are none for a whole sky.
  std::vector<double> sky_fractions;
};

/// Holds the largest differences that a verification has found, with their bounds.
struct SkyVerification {
  /// Whole results differ by this from those on OpenMP, relative to their norm.
  double whole = 0;
  double whole_bound = 0;
  /// OpenMP's transforms differ by this from direct sums at sampled pixels and a_lm, relative to the largest value.
  /// The bound is 0 for bandpowers, which are not checked in this way.
  double sampled = 0;
  double sampled_bound = 0;
};

/// Holds what the summary shows.
struct ShtResult {
  /// This is 0 for a CAR map.
  int nside = 0;
  sht::Band band;
  int components = 0;
  std::vector<SkyResult> skies;
  /// This is TT of the first sky, or EE if that has no T.
  std::vector<double> spectrum;
  std::vector<std::string> notices;
  double seconds = 0;
  std::optional<SkyVerification> verification{};
  std::vector<Timings::Entry> timings;
  std::optional<sht::CarGeometry> geometry{};
  /// With bins, the `spectrum` has their bandpowers.
  sht::Bins bins{};
};

/// Throws std::invalid_argument for options that cannot go together.
void check_usage(ShtOptions const& options);

/// Needs a Runtime.
ShtResult run_sht(ShtOptions const& options, Callbacks const& callbacks = {});

/// Writes a file that holds only a workspace.
void save_workspace(io::sky::StoredWorkspace const& stored, Output const& output, Backend backend);

}  // namespace thresher::jobs
