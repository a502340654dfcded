#include "frame_options.hpp"

#include <thresher/options/detector.hpp>

namespace thresher::options {
namespace {

using Interval = std::pair<double, double>;

/// Declares the inputs of a job that takes stored clusters, or frames in which it finds them.
void add_cluster_input_options(CLI::App& command, jobs::DetectorOptions& options) {
  command.add_option("inputs", options.common.inputs, "Clusters in HDF5 or .clust; with --dark, frames or a stream")
      ->required();
  add_count(command, "--size", options.layout.size, 2, max_cluster_size,
            "Side of the clusters in .clust, or of those to find");
  add_choice(command, "--payload", options.layout.type,
             {{"int32", NumberType::of<std::int32_t>()},
              {"int16", NumberType::of<std::int16_t>()},
              {"float32", NumberType::of<float>()},
              {"float64", NumberType::of<double>()}},
             "Type of the values of those clusters");
  auto const set_shape = [&](std::vector<std::int64_t> const& sides) { options.shape = {0, sides[1], 0, sides[0]}; };
  command
      .add_option_function<std::vector<std::int64_t>>("--shape", set_shape,
                                                      "The shape of the frames, which .clust does not record")
      ->expected(2)
      ->allow_extra_args(false)
      ->transform(count_between(1, 1 << 16))
      ->type_name("ROWS COLUMNS");
}

void add_search_options(CLI::App& command, jobs::DetectorOptions& options) {
  add_pedestal_options(command, options.common);
  add_finder_options(command, options.common);
  add_reading_options(command, options.common);
}

void add_cut_options(CLI::App& command, jobs::DetectorOptions& options) {
  Selection& cuts = options.selection;
  command
      .add_option_function<Interval>(
          "--energy", [&](Interval const& range) { cuts.energy = range; },
          "Keep clusters whose sum is at least LOW and below HIGH")
      ->type_name("LOW HIGH");
  add_rectangle_option(command, "--region", "Keep clusters centred in columns X0 to X1 - 1 of rows Y0 to Y1 - 1",
                       [&](auto const& e) { cuts.region = {e[0], e[1], e[2], e[3]}; });
  command.add_option("--noise", options.noise,
                     "A map; keep clusters whose centre, 2x2 and sum exceed 1, 2 and 3 times it");
  add_real(command, "--noise-factor", cuts.noise_factor, 0, 1e6, "Multiplies the map of --noise");
}

void add_frame_inputs(CLI::App& command, jobs::DetectorOptions& options) {
  command.add_option("inputs", options.common.inputs, "HDF5 as FILE or FILE:/path, slsDetector masters, or a stream")
      ->required();
}

void declare_options(CLI::App& command, jobs::SelectOptions& options) { add_read_options(command, options); }

void declare_options(CLI::App& command, jobs::PhotonsOptions& options) {
  Interpolation& placing = options.interpolation;
  add_cluster_input_options(command, options);
  add_choice(command, "--eta", options.kind,
             {{"eta2", EtaKind::eta2},
              {"full_eta2", EtaKind::full_eta2},
              {"eta3", EtaKind::eta3},
              {"cross_eta3", EtaKind::cross_eta3}},
             "How the sharing of charge is measured");
  command.add_option("--flat", options.flat, "An earlier output whose flat field is used; else the input's own");
  command.add_flag("--only-flat", options.only_flat, "Make only the flat field")->excludes("--flat");
  add_count(command, "--eta-bins", options.eta_bins, 2, 4096, "Bins of each eta in the flat field")->excludes("--flat");
  command
      .add_option_function<Interval>(
          "--eta-range", [&](Interval const& range) { options.eta_range = range; }, "Range of eta in the flat field")
      ->type_name("LOW HIGH")
      ->default_str("-0.5 1.5, or -1 1 for 3x3")
      ->excludes("--flat");
  command.add_option("--windows", placing.windows, "Edges of the windows of energy; by default there is one for all");
  command.add_flag("--rosenblatt", placing.rosenblatt, "Remove the correlation of eta x and eta y");
  add_count(command, "--subpixels", placing.subpixels, 1, 64, "Bins of the image along each side of a pixel");
  command.add_flag("--list", options.lists, "Also write each photon's position and energy")->excludes("--only-flat");
  add_cut_options(command, options);
  add_search_options(command, options);
}

void declare_options(CLI::App& command, jobs::CalibrateOptions& options) {
  CalibrationOptions& calibration = options.calibration;
  add_cluster_input_options(command, options);
  command.add_option("--energy", calibration.energy, "The energy of the line, in keV")
      ->check(between(1e-6, 1e12))
      ->required();
  add_count(command, "--bins", calibration.bins, 8, CalibrationOptions::max_bins, "Bins of each pixel's spectrum");
  command
      .add_option_function<Interval>(
          "--range", [&](Interval const& range) { options.range = range; }, "Range of each pixel's spectrum")
      ->type_name("LOW HIGH")
      ->default_str("around the strongest line");
  command.add_flag("--samples", options.takes_samples, "Count every sample of the frames, and not the clusters' sums");
  add_real(command, "--least-photons", calibration.least_photons, 0, 1e12, "Mask a pixel with fewer in its peak");
  command.add_flag("--keep-spectra", options.keeps_spectra, "Also write the spectra");
  add_search_options(command, options);
}

void declare_options(CLI::App& command, jobs::ComponentsOptions& options) {
  add_frame_inputs(command, options);
  add_real(command, "--seed-sigma", options.seed_sigma, 0, 1e6,
           "A cluster has a pixel above this many times its noise");
  add_real(command, "--join-sigma", options.join_sigma, 0, 1e6, "Pixels that touch join above this many times theirs");
  add_spectrum_options(command, options.common.finder.spectrum);
  add_pedestal_options(command, options.common);
  add_reading_options(command, options.common);
}

void declare_options(CLI::App& command, jobs::CorrectOptions& options) {
  add_frame_inputs(command, options);
  add_pedestal_options(command, options.common);
  add_reading_options(command, options.common);
}

void declare_options(CLI::App& command, jobs::PedestalOptions& options) {
  add_frame_inputs(command, options);
  command.add_option("--gain-maps", options.gain_maps, "PSI's binary gain map of each module, row by row");
  command.add_flag("--hg0", options.high_gain, "The first stage is HG0");
  add_reading_options(command, options.common);
}

template <class Options>
DetectorCommand command_for(char const* name, char const* help) {
  auto const options = std::make_shared<Options>();
  auto const declare = [options](CLI::App& command) {
    add_output_options(command, options->common.output);
    declare_options(command, *options);
  };
  return {name,
          help,
          {options, &options->common},
          declare,
          [options] { jobs::check_usage(*options); },
          [options](jobs::Callbacks const& callbacks) { return jobs::run_job(*options, callbacks); }};
}

}  // namespace

void add_read_options(CLI::App& command, jobs::SelectOptions& options) {
  add_cluster_input_options(command, options);
  add_cut_options(command, options);
  add_count(command, "--reduce", options.selection.reduce, 2, 3, "Keep only the brightest 2x2, or the 3x3 centre");
  add_search_options(command, options);
}

std::vector<DetectorCommand> detector_commands() {
  return {command_for<jobs::SelectOptions>("select", "Select clusters, reduce them, or change their format"),
          command_for<jobs::PhotonsOptions>("photons", "Place photons within their pixels, in a finer image"),
          command_for<jobs::CalibrateOptions>("calibrate", "Fit each pixel's gain from a line of known energy"),
          command_for<jobs::ComponentsOptions>("components", "Find clusters of any shape in detector frames"),
          command_for<jobs::PedestalOptions>("pedestal", "Measure the pedestals of JUNGFRAU's three stages"),
          command_for<jobs::CorrectOptions>("correct", "Write frames without pedestal and common mode, in keV")};
}

}  // namespace thresher::options
