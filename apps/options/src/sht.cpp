#include <thresher/options/common.hpp>
#include <thresher/options/sht.hpp>

namespace thresher::options {
namespace {

void add_map_input_options(CLI::App& command, jobs::ShtOptions& options) {
  add_choice(
      command, "--ordering", options.ordering,
      {{"stated", jobs::Ordering::as_stated}, {"ring", jobs::Ordering::ring}, {"nested", jobs::Ordering::nested}},
      "For files that do not state theirs");
  command.add_option("--mask", options.mask, "A map that multiplies the input; 0 leaves a pixel out");
  command.add_option("--mask-column", options.mask_column, "By name, or by number from 0")->needs("--mask");
  command.add_flag("--nan-unseen", options.nan_is_unseen, "Take NaN and infinite pixels as unseen");
  command.add_flag("--remove-monopole", options.remove_monopole, "Subtract the mean of T over the pixels that count");
  add_count(command, "--iter", options.iterations, 0, 10000, "Iterations of the analysis");
  command.add_option("--ring-weights", options.ring_weights, "HEALPix's weight_ring_n*.fits");
  command.add_option("--pixel-weights", options.pixel_weights,
                     "healpix_full_weights_nside_*.fits; there is then no iteration");
  command
      .add_option("--tolerance", options.tolerance,
                  "Solve by least squares to this, instead of iterating; 0 takes --max-iter steps")
      ->check(between(0, 1))
      ->excludes("--iter");
  add_count(command, "--max-iter", options.max_iterations, 0, 10000, "Of least squares")->needs("--tolerance");
}

void add_map_output_options(CLI::App& command, jobs::ShtOptions& options) {
  command.add_option("--fwhm-arcmin", options.fwhm_arcmin, "Smooth with a Gaussian beam")->check(between(0, 21600));
  command.add_option("--beam", options.beam, "Filter by the b_l in a file");
  command.add_option("--pixel-window", options.pixel_window,
                     "And by the map's pixel window, as in pixel_window_n*.fits");
  if (options.operation != jobs::SkyOperation::smooth)
    command.add_flag("--nested", options.nested_output, "Write NESTED instead of RING");
}

void add_sky_inputs(CLI::App& command, jobs::ShtOptions& options) {
  using jobs::SkyOperation;
  SkyOperation const operation = options.operation;
  char const* const inputs = reads_maps(operation) ? "Maps in FITS or HDF5, as FILE or FILE:/inside"
                             : operation == SkyOperation::alm2map
                                 ? "a_lm in FITS or HDF5"
                                 : "Spectra in FITS, HDF5, or text as CAMB, CLASS and Planck write it";
  command.add_option("inputs", options.inputs, inputs)->required();
  if (operation == SkyOperation::alm2map) return;
  char const* const columns = reads_maps(operation) ? "T, or Q,U, or T,Q,U: by name, or by number from 0"
                                                    : "Name the table's columns, as in l,TT,EE,BB,TE";
  command.add_option("--columns", options.columns, columns)->delimiter(',')->allow_extra_args(false);
  if (operation == SkyOperation::anafast)
    command.add_option("--map2", options.second_map, "A second map, for cross spectra");
  if (operation != SkyOperation::synfast) return;
  using io::sky::Power;
  add_choice(command, "--spectrum", options.power, {{"marked", Power::as_marked}, {"cl", Power::cl}, {"dl", Power::dl}},
             "Whether the table holds C_l or l (l + 1) C_l / 2 pi");
}

}  // namespace

void add_sht_options(CLI::App& command, jobs::ShtOptions& options) {
  using jobs::SkyOperation;
  SkyOperation const operation = options.operation;
  add_output_options(command, options.output).description("HDF5, or HEALPix's FITS if it ends in .fits");
  char const* const nside_help = reads_maps(operation) ? "Refuse a map that has another" : "Of the map";
  add_count(command, "--nside", options.nside, 1, sht::Grid::max_nside, nside_help);
  add_count(command, "--lmax", options.lmax, 0, sht::Band::max_degree,
            "By default 3 nside - 1, or as far as the input goes");
  add_count(command, "--mmax", options.mmax, 0, sht::Band::max_degree, "By default lmax");
  command.add_flag("--no-pol", options.temperature_only, "Only T");
  add_choice(command, "--dtype", options.float32_output, {{"float64", false}, {"float32", true}}, "Of the output");
  if (reads_maps(operation)) add_map_input_options(command, options);
  if (writes_maps(operation)) add_map_output_options(command, options);
  if (operation >= SkyOperation::synfast) add_seed_option(command, options.seed);
  add_execution_options(command, options.execution);
  if (operation != SkyOperation::simulate) add_sky_inputs(command, options);
}

}  // namespace thresher::options
