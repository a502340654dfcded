#include "frame_options.hpp"

#include <thresher/frames/correction.hpp>
#include <thresher/options/clusters.hpp>
#include <thresher/options/common.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace thresher::options {
namespace {

using jobs::ClustersOptions;

void add_output_form_options(CLI::App& command, ClustersOptions& options) {
  add_count(command, "--split", options.split, 1, ClustersOptions::max_split,
            "Write the payloads to this many files beside the output, which is faster")
      ->default_str("");
  add_count(command, "--size", options.finder.size, 3, 9, "Side of a cluster's window");
  add_choice(command, "--payload", options.payload,
             {{"int32", NumberType::of<std::int32_t>()},
              {"int16", NumberType::of<std::int16_t>()},
              {"float32", NumberType::of<float>()},
              {"none", std::nullopt}},
             "Type of a cluster's values; none keeps only the spectrum and maps");
  add_count(command, "--stuck-after", options.stuck_after, 1, max_index,
            "A pixel is stuck once so many frames in a row have not updated its pedestal");
}

}  // namespace

void add_finder_options(CLI::App& command, ClustersOptions& options) {
  ClusterOptions& finder = options.finder;
  add_real(command, "--sigma", finder.sigma, 0, 1e6, "Threshold, in units of a pixel's noise");
  add_count(command, "--pedestal-interval", finder.pedestal_interval, 1, 1 << 24,
            "Frames between refreshes of mean and noise");
  command.add_flag("--fixed-noise,!--no-fixed-noise", finder.fixed_noise,
                   "Keep the noise of the darks, as newer aare releases do");
  add_choice(command, "--state", finder.state, {{"float64", Precision::float64}, {"float32", Precision::float32}},
             "Precision of the pedestal");
  command
      .add_option_function<std::string>(
          "--live", [&](std::string const& path) { options.live = path; },
          "An HDF5 file that shows the run while it goes on")
      ->type_name("FILE");
  add_real(command, "--live-every", options.live_every, 0, 1e6, "Seconds between the versions of that file");
}

void add_spectrum_options(CLI::App& command, SpectrumBins& spectrum) {
  add_count(command, "--bins", spectrum.bins, 1, 1 << 20, "Bins of the spectrum");
  auto const set_range = [&](std::pair<double, double> const& range) { std::tie(spectrum.low, spectrum.high) = range; };
  command.add_option_function<std::pair<double, double>>("--range", set_range, "Range of the spectrum")
      ->type_name("LOW HIGH")
      ->default_str("0 10000, or 0 100 with a gain");
}

void add_pedestal_options(CLI::App& command, ClustersOptions& options) {
  command.add_option("--dark", options.dark, "Frames without photons");
  add_count(command, "--pedestal-frames", options.finder.pedestal_frames, 1, 1 << 24,
            "Darks that start the pedestal, and frames over which it then averages");
  add_count(command, "--max-darks", options.max_darks, 0, max_index, "Read at most this many darks");
  command
      .add_option("--pedestal", options.pedestal, "Instead of darks: an earlier output to go on from, with its options")
      ->excludes("--pedestal-frames");
  command.add_option("--mask", options.maps.mask, "A map in HDF5 or .npy that is not 0 for the pixels to leave out");
  command.add_option("--gain", options.maps.gain, "A map in HDF5 or .npy of each pixel's ADU per keV");
  command.add_option(
      "--pixel-map", options.maps.pixel_map,
      fmt::format("Where in a scrambled frame each pixel lies, or one of {}", fmt::join(PixelMap::names, ", ")));
  command.add_option("--gain-stages", options.maps.gain_stages,
                     "HDF5 with JUNGFRAU's pedestal and gain, as thresher pedestal writes it");
  command.add_option("--common-mode", options.common_mode,
                     "Subtract the median of each row, column, frame, or block such as 256x64");
  add_rectangle_option(command, "--roi", "Columns X0 to X1 - 1 of rows Y0 to Y1 - 1",
                       [&](auto const& e) { options.roi = io::frames::Rectangle{e[0], e[1], e[2], e[3]}; });
}

void add_reading_options(CLI::App& command, ClustersOptions& options) {
  add_count(command, "--first-frame", options.first_frame, 0, max_index, "Start at this frame of each input, from 0");
  add_count(command, "--max-frames", options.max_frames, 0, max_index, "Read at most this many frames of each input");
  command.add_flag("--keep-incomplete,!--no-keep-incomplete", options.keep_incomplete,
                   "Use what arrived of frames that lost packets");
  add_count(command, "--batch-frames", options.batch_frames, 1, ClustersOptions::max_batch_frames,
            "Frames in a batch; by default 8 MiB");
  add_count(command, "--readers", options.readers, 1, ClustersOptions::max_readers,
            "Threads that read; by default, the spare cores");
  add_execution_options(command, options.execution);
  for (CLI::Option* const option : command.get_options()) {
    option->each([&options, name = keyword_of(option)](std::string const& /*value*/) { options.given.insert(name); });
  }
}

void add_rectangle_option(CLI::App& command, char const* name, char const* help,
                          std::function<void(std::vector<std::int64_t> const&)> const& set) {
  command.add_option_function<std::vector<std::int64_t>>(name, set, help)
      ->expected(4)
      ->allow_extra_args(false)
      ->transform(count_between(0, 1 << 28))
      ->type_name("X0 X1 Y0 Y1");
}

void add_clusters_options(CLI::App& command, ClustersOptions& options) {
  command
      .add_option("inputs", options.inputs,
                  "Acquisitions: HDF5 as FILE or FILE:/path, slsDetector masters, or a stream as tcp://HOST:PORT")
      ->required();
  add_output_options(command, options.output).description("HDF5, or aare's format if it ends in .clust");
  add_output_form_options(command, options);
  add_spectrum_options(command, options.finder.spectrum);
  add_finder_options(command, options);
  add_pedestal_options(command, options);
  add_reading_options(command, options);
}

}  // namespace thresher::options
