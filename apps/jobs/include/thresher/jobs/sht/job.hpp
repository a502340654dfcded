#pragma once

#include <thresher/core/timings.hpp>
#include <thresher/io/sky/spectra.hpp>
#include <thresher/jobs/job.hpp>
#include <thresher/sht/fit.hpp>
#include <thresher/sht/grid.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace thresher::jobs {

/// `simulate` is `synfast` of a built-in spectrum.
enum class SkyOperation : std::uint8_t { map2alm, anafast, smooth, alm2map, synfast, simulate };

constexpr bool reads_maps(SkyOperation operation) { return operation <= SkyOperation::smooth; }
constexpr bool writes_maps(SkyOperation operation) { return operation >= SkyOperation::smooth; }

enum class Ordering : std::uint8_t { as_stated, ring, nested };

/// Files are named as users give them, and are empty if there is none.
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

  // Of maps that are read.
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

  // Of maps that are written.
  int nside = 0;
  bool nested_output = false;
  std::optional<double> fwhm_arcmin{};
  std::string beam{};
  std::string pixel_window{};
  io::sky::Power power = io::sky::Power::as_marked;
  std::uint64_t seed = 0;
};

struct SkyResult {
  /// Of each map that was analysed.
  std::vector<sht::Fit> fits;
  /// The mean product of the two maps' masks, for T and for Q. Set if either is not all ones.
  std::vector<double> sky_fractions;
};

/// The largest differences that `--verify` has found, with their bounds.
struct SkyVerification {
  /// Of whole results from those on OpenMP, relative to their norm.
  double whole = 0;
  double whole_bound = 0;
  /// Of OpenMP's transforms from direct sums at sampled pixels and a_lm, relative to the largest value.
  double sampled = 0;
  double sampled_bound = 0;

  void join(SkyVerification const& other) {
    whole = std::max(whole, other.whole);
    sampled = std::max(sampled, other.sampled);
  }
};

struct ShtResult {
  int nside = 0;
  sht::Band band;
  int components = 0;
  std::vector<SkyResult> skies;
  /// TT of the first sky, or EE without a T.
  std::vector<double> spectrum;
  std::vector<std::string> notices;
  double seconds = 0;
  std::optional<SkyVerification> verification;
  std::vector<Timings::Entry> timings;
};

/// Throws std::invalid_argument for options that cannot go together.
void check_usage(ShtOptions const& options);

/// Needs a Runtime.
ShtResult run_sht(ShtOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
