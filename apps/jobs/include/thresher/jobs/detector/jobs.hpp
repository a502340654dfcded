#pragma once

// These jobs surround the cluster finder: they prepare its maps, and take its clusters on to photons and gains. Each
// adds all its inputs up into one result, on the first rank. docs/photons.md, calibration.md and frames.md describe the
// options.

#include <thresher/calibration/gains.hpp>
#include <thresher/clusters/selection.hpp>
#include <thresher/io/frames/cluster_source.hpp>
#include <thresher/jobs/clusters/job.hpp>
#include <thresher/photons/flat_field.hpp>

namespace thresher::jobs {

/// Holds the options that these jobs share.
struct DetectorOptions {
  /// The inputs are frames if this has darks, a pedestal or gain stages, and otherwise stored clusters.
  ClustersOptions common{};
  /// This describes the clusters of a .clust file. As far as "size" and "payload" are in `common.given`, it also holds
  /// for those that are found.
  io::frames::PayloadLayout layout{};
  /// These are the pixels of a .clust file's frames. Without them, the frames end with their last clusters.
  std::optional<io::frames::Rectangle> shape{};
  /// The selection's map comes from the file `noise`.
  Selection selection{};
  std::string noise{};
};

/// Asks for the selected clusters, as HDF5 or as .clust.
struct SelectOptions : DetectorOptions {};

/// Asks for a flat field, a sub-pixel image and a list of photons.
struct PhotonsOptions : DetectorOptions {
  /// Names an earlier output. Without one, a first pass makes the flat field from the input.
  std::string flat{};
  bool only_flat = false;
  EtaKind kind = EtaKind::eta2;
  std::int64_t eta_bins = FlatField{}.bins;
  std::optional<std::pair<double, double>> eta_range{};
  /// Its flat field and its shape stay unset here.
  Interpolation interpolation{};
  bool lists = false;
};

/// Asks for each pixel's gain.
struct CalibrateOptions : DetectorOptions {
  /// Its shape and its range stay unset here.
  CalibrationOptions calibration{};
  std::optional<std::pair<double, double>> range{};
  bool takes_samples = false;
  bool keeps_spectra = false;
};

/// Asks for the clusters of any shape.
struct ComponentsOptions : DetectorOptions {
  double seed_sigma = ComponentOptions{}.seed_sigma;
  double join_sigma = ComponentOptions{}.join_sigma;
};

/// Asks for the corrected frames.
struct CorrectOptions : DetectorOptions {};

/// Asks for a JUNGFRAU's gain stages. The inputs are darks that force each stage.
struct PedestalOptions : DetectorOptions {
  std::vector<std::string> gain_maps{};
  bool high_gain = false;
};

/// Holds what a summary shows.
struct DetectorReport : Report {
  /// These are the counts and figures that the output has as attributes.
  std::map<std::string, double> figures{};
  /// Some jobs have a histogram.
  std::string histogram_name{};
  std::optional<jagged::Bins> axis{};
  jagged::HistogramValues histogram{};
};

// These throw std::invalid_argument for options that cannot go together, and open no file.

void check_usage(SelectOptions const& options);
void check_usage(PhotonsOptions const& options);
void check_usage(CalibrateOptions const& options);
void check_usage(ComponentsOptions const& options);
void check_usage(CorrectOptions const& options);
void check_usage(PedestalOptions const& options);

// These need a Runtime. Once a stream has begun, cancelling only ends it.

DetectorReport run_job(SelectOptions const& options, Callbacks const& callbacks = {});
DetectorReport run_job(PhotonsOptions const& options, Callbacks const& callbacks = {});
DetectorReport run_job(CalibrateOptions const& options, Callbacks const& callbacks = {});
DetectorReport run_job(ComponentsOptions const& options, Callbacks const& callbacks = {});
DetectorReport run_job(CorrectOptions const& options, Callbacks const& callbacks = {});
DetectorReport run_job(PedestalOptions const& options, Callbacks const& callbacks = {});

/// Gives `clusters` the columns "sizes", "frame_number", "x", "y" and "data", and writes no file.
DetectorReport read_clusters(SelectOptions const& options, engine::Columns& clusters, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
