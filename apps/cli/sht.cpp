#include "command.hpp"
#include "terminal.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/sht/job.hpp>

#include <fmt/format.h>

#include <memory>
#include <numbers>

namespace thresher::cli {
namespace {

using jobs::ShtOptions;
using jobs::SkyOperation;

void print_spectrum(std::vector<double> spectrum) {
  for (std::size_t l = 0; l < spectrum.size(); ++l)
    spectrum[l] *= static_cast<double>(l * (l + 1)) / (2 * std::numbers::pi);
  print_curve(spectrum, "l (l + 1) C_l / 2 pi", "l");
}

void print_summary(ShtOptions const& options, jobs::ShtResult const& result) {
  auto const backend = options.execution.backend;
  fmt::print("nside {}, lmax {}, mmax {}, {} on {} ({}) in {:.3f} s\n", result.nside, result.band.lmax,
             result.band.mmax, result.components == 1 ? "T" : "T and polarisation", name_of(backend),
             describe_hardware(options.execution), result.seconds);
  for (std::string const& notice : result.notices) print_notice(notice);
  for (std::size_t i = 0; i < result.skies.size(); ++i) {
    auto const& [fits, fractions] = result.skies[i];
    for (std::size_t map = 0; map < fits.size(); ++map) {
      fmt::print("{}: after {} iterations the a_lm miss {:.3g} of the map's norm\n",
                 printable(map == 0 ? options.inputs[i] : options.second_map), fits[map].iterations,
                 fits[map].residual);
    }
    if (fractions.empty() || options.operation != SkyOperation::anafast) continue;
    fmt::print("{}: pseudo-spectra, not corrected for the mask; sky fraction {:.4f}{}\n", printable(options.inputs[i]),
               fractions.front(),
               fractions.size() == 1 ? "" : fmt::format(", and {:.4f} in polarisation", fractions.back()));
  }
  print_spectrum(result.spectrum);
  if (auto const found = result.verification) {
    fmt::print("verified on openmp: results differ by at most {:.3g} of their norm (bound {:g})\n", found->whole,
               found->whole_bound);
    fmt::print("verified by direct sums: samples differ by at most {:.3g} of the largest value (bound {:.3g})\n",
               found->sampled, found->sampled_bound);
  }
  print_timings(result.timings);
  fmt::print("wrote {}\n", printable(options.output.path));
}

void add_map_input_options(CLI::App& command, ShtOptions& options) {
  add_choice(
      command, "--ordering", options.ordering,
      {{"stated", jobs::Ordering::as_stated}, {"ring", jobs::Ordering::ring}, {"nested", jobs::Ordering::nested}},
      "For files that do not state theirs");
  command.add_option("--mask", options.mask, "A map that multiplies the input; 0 leaves a pixel out");
  command.add_option("--mask-column", options.mask_column, "By name, or by number from 0")->needs("--mask");
  command.add_flag("--nan-unseen", options.nan_is_unseen, "Take NaN and infinite pixels as unseen");
  command.add_flag("--remove-monopole", options.remove_monopole, "Subtract the mean of T over the pixels that count");
  command.add_option("--iter", options.iterations, "Iterations of the analysis")
      ->transform(count_between(0, 10000))
      ->capture_default_str();
  command.add_option("--ring-weights", options.ring_weights, "HEALPix's weight_ring_n*.fits");
  command.add_option("--pixel-weights", options.pixel_weights,
                     "healpix_full_weights_nside_*.fits; there is then no iteration");
  command
      .add_option_function<double>(
          "--tolerance", [&](double value) { options.tolerance = value; },
          "Solve by least squares to this, instead of iterating; 0 takes --max-iter steps")
      ->check(between(0, 1))
      ->excludes("--iter");
  command.add_option("--max-iter", options.max_iterations, "Of least squares")
      ->transform(count_between(0, 10000))
      ->needs("--tolerance")
      ->capture_default_str();
}

void add_map_output_options(CLI::App& command, ShtOptions& options) {
  command
      .add_option_function<double>(
          "--fwhm-arcmin", [&](double value) { options.fwhm_arcmin = value; }, "Smooth with a Gaussian beam")
      ->check(between(0, 21600));
  command.add_option("--beam", options.beam, "Filter by the b_l in a file");
  command.add_option("--pixel-window", options.pixel_window,
                     "And by the map's pixel window, as in pixel_window_n*.fits");
  if (options.operation != SkyOperation::smooth)
    command.add_flag("--nested", options.nested_output, "Write NESTED instead of RING");
}

std::shared_ptr<ShtOptions> add_operation(Program& program, CLI::App& command, SkyOperation operation) {
  auto options = std::make_shared<ShtOptions>(
      ShtOptions{.operation = operation, .nside = operation == SkyOperation::simulate ? 256 : 0});
  program.add_output(command, options->output).description("HDF5, or HEALPix's FITS if it ends in .fits");
  char const* const nside_help = reads_maps(operation) ? "Refuse a map that has another" : "Of the map";
  auto* const nside =
      command.add_option("--nside", options->nside, nside_help)->transform(count_between(1, sht::Grid::max_nside));
  if (options->nside > 0) nside->capture_default_str();
  command.add_option("--lmax", options->lmax, "By default 3 nside - 1, or as far as the input goes")
      ->transform(count_between(0, sht::Band::max_degree));
  command.add_option("--mmax", options->mmax, "By default lmax")->transform(count_between(0, sht::Band::max_degree));
  command.add_flag("--no-pol", options->temperature_only, "Only T");
  add_choice(command, "--dtype", options->float32_output, {{"float64", false}, {"float32", true}}, "Of the output");
  if (reads_maps(operation)) add_map_input_options(command, *options);
  if (writes_maps(operation)) add_map_output_options(command, *options);
  if (operation >= SkyOperation::synfast) add_seed_option(command, options->seed);
  add_execution_options(command, options->execution);
  auto const run = [options, &program] {
    program.run_job(options->execution, engine::Threads::all, [&](jobs::Callbacks const& callbacks) {
      return [&, result = jobs::run_sht(*options, callbacks)] { print_summary(*options, result); };
    });
  };
  program.on_all_ranks(command, run, [options] { jobs::check_usage(*options); });
  return options;
}

}  // namespace

void add_sht(Program& program) {
  CLI::App& sht = *program.app.add_subcommand("sht", "Spherical harmonic transforms of HEALPix maps");
  sht.require_subcommand(1);
  auto const add = [&](char const* name, SkyOperation operation, char const* help, char const* inputs) {
    CLI::App& command = *sht.add_subcommand(name, help);
    auto const options = add_operation(program, command, operation);
    command.add_option("inputs", options->inputs, inputs)->required();
    if (operation == SkyOperation::alm2map) return;
    char const* const columns = reads_maps(operation) ? "T, or Q,U, or T,Q,U: by name, or by number from 0"
                                                      : "Name the table's columns, as in l,TT,EE,BB,TE";
    command.add_option("--columns", options->columns, columns)->delimiter(',')->allow_extra_args(false);
    if (operation == SkyOperation::anafast)
      command.add_option("--map2", options->second_map, "A second map, for cross spectra");
    if (operation != SkyOperation::synfast) return;
    using io::sky::Power;
    add_choice(command, "--spectrum", options->power,
               {{"marked", Power::as_marked}, {"cl", Power::cl}, {"dl", Power::dl}},
               "Whether the table holds C_l or l (l + 1) C_l / 2 pi");
  };
  char const* const maps = "Maps in FITS or HDF5, as FILE or FILE:/inside";
  add("map2alm", SkyOperation::map2alm, "From maps to a_lm", maps);
  add("alm2map", SkyOperation::alm2map, "From a_lm to maps", "a_lm in FITS or HDF5");
  add("anafast", SkyOperation::anafast, "Power spectra of maps", maps);
  add("smooth", SkyOperation::smooth, "Smooth or filter maps", maps);
  add("synfast", SkyOperation::synfast, "Draw a Gaussian sky from spectra",
      "Spectra in FITS, HDF5, or text as CAMB, CLASS and Planck write it");
}

void add_simulate_sky(Program& program, CLI::App& simulate) {
  add_operation(program,
                *simulate.add_subcommand("sky", "A polarised sky like the microwave background, with its true spectra"),
                SkyOperation::simulate);
}

}  // namespace thresher::cli
