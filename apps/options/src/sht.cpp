#include <thresher/options/common.hpp>
#include <thresher/options/sht.hpp>

namespace thresher::options {
namespace {

void add_map_input_options(CLI::App& command, jobs::ShtOptions& options) {
  add_choice(
      command, "--ordering", options.ordering,
      {{"stated", jobs::Ordering::as_stated}, {"ring", jobs::Ordering::ring}, {"nested", jobs::Ordering::nested}},
      "The ordering of files that do not state theirs");
  command.add_option("--mask", options.mask, "A map of each pixel's weight; 0 leaves a pixel out");
  command.add_option("--mask-column", options.mask_column, "The mask's column, by name or by number from 0")
      ->needs("--mask");
  command.add_flag("--remove-monopole", options.remove_monopole, "Subtract the mean of T over the pixels that count");
  add_count(command, "--iter", options.iterations, 0, 10000, "Iterations of the analysis");
  if (options.operation == jobs::SkyOperation::decouple) return;
  command.add_flag("--nan-unseen", options.nan_is_unseen, "Take NaN and infinite pixels as unseen");
  command.add_option("--ring-weights", options.ring_weights, "HEALPix's weight_ring_n*.fits");
  command.add_option("--pixel-weights", options.pixel_weights,
                     "healpix_full_weights_nside_*.fits; there is then no iteration");
  command
      .add_option("--tolerance", options.tolerance,
                  "Solve by least squares to this, instead of iterating; 0 takes --max-iter steps")
      ->check(between(0, 1))
      ->excludes("--iter");
  add_count(command, "--max-iter", options.max_iterations, 0, 10000, "The most steps that --tolerance may take")
      ->needs("--tolerance");
}

void add_map_output_options(CLI::App& command, jobs::ShtOptions& options) {
  command.add_option("--fwhm-arcmin", options.fwhm_arcmin, "Smooth with a Gaussian beam")->check(between(0, 21600));
  command.add_option("--beam", options.beam, "Filter by the b_l in a file");
  command.add_option("--pixel-window", options.pixel_window,
                     "Filter by the map's pixel window, as in pixel_window_n*.fits");
  if (reads_maps(options.operation)) return;
  command.add_flag("--nested", options.nested_output, "Write NESTED instead of RING");
  if (options.operation == jobs::SkyOperation::simulate) return;
  command.add_option("--like", options.like, "Take the grid of this map, HEALPix or CAR")->excludes("--nside");
  command.add_option("--car-arcmin", options.car_arcmin, "Write a whole sky in CAR, with pixels of this size")
      ->check(between(0, 10800))
      ->excludes("--nside", "--like");
}

void add_rotation_options(CLI::App& command, jobs::ShtOptions& options) {
  CLI::IsMember const frames({"G", "E", "C"}, CLI::ignore_case);
  command.add_option("--to-coords", options.to_frame, "Galactic, ecliptic or equatorial (C)")->transform(frames);
  command.add_option("--from-coords", options.from_frame, "By default the map's COORDSYS")
      ->transform(frames)
      ->needs("--to-coords");
  command
      .add_option("--euler-deg", options.euler_degrees, "PSI,THETA,PHI: turn the sky about z, the fixed y and z again")
      ->delimiter(',')
      ->expected(3)
      ->allow_extra_args(false)
      ->check(between(-720, 720));
}

/// Declares what a stored workspace has settled, apart from the options that other operations have too.
void add_workspace_options(CLI::App& command, jobs::ShtOptions& options) {
  jobs::DecoupleOptions& own = options.decoupling;
  constexpr int most = sht::Band::max_degree;
  add_count(command, "--bin-width", own.bin_width, 1, most + 1, "Multipoles in each bin");
  add_count(command, "--lmin", own.lmin, 0, most, "The first l of the bins of --bin-width")->needs("--bin-width");
  command.add_option("--bin-edges", own.bin_edges, "Instead, each bin's first l, and the one after the last bin")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(count_between(0, most + 1));
  command.add_flag("--dl", own.of_dl, "Bin l (l + 1) C_l / 2 pi, instead of C_l");
  add_real(command, "--apodise-deg", own.apodisation.degrees, 0, 180,
           "Taper the masks over this angle from their edges");
  using Taper = sht::Apodisation::Taper;
  add_choice(command, "--taper", own.apodisation.taper, {{"C1", Taper::c1}, {"C2", Taper::c2}},
             "The shape of the taper of --apodise-deg");
  command.get_option("--taper")->needs("--apodise-deg");
  add_count(command, "--mask-lmax", own.mask_lmax, 0, most,
            "The highest l of the masks' spectra; by default 3 nside - 1");
  command.add_flag("--purify-e", own.purifies_e, "Keep B out of the E modes");
  command.add_flag("--purify-b", own.purifies_b, "Keep E out of the B modes");
  command.add_option("--fwhm-arcmin", options.fwhm_arcmin, "Undo a Gaussian beam")->check(between(0, 21600));
  command.add_option("--beam", options.beam, "Undo the b_l in a file");
  command.add_option("--pixel-window", options.pixel_window, "Undo the maps' pixel window, as in pixel_window_n*.fits");
  command.add_option("--mask-pol", own.polarisation_mask, "Another mask for Q and U");
  command.add_option("--mask2", own.second_mask, "Another mask for the second map")->needs("--map2");
  command.add_option("--mask2-pol", own.second_polarisation_mask, "Another mask for the second map's Q and U")
      ->needs("--map2");
  command.add_option("--fwhm2-arcmin", own.second_fwhm_arcmin, "Another beam for the second map")
      ->check(between(0, 21600))
      ->needs("--map2");
  command.add_option("--beam2", own.second_beam, "The second map's b_l, from a file")->needs("--map2");
}

void add_decouple_options(CLI::App& command, jobs::ShtOptions& options) {
  jobs::DecoupleOptions& own = options.decoupling;
  command.get_option("--output")->description("HDF5");
  std::size_t const before = command.get_options().size();
  add_workspace_options(command, options);
  std::vector<CLI::Option*> const all = command.get_options();
  CLI::Option* const stored =
      command.add_option("--workspace", own.workspace, "Take the masks, bins and beams that this file has kept");
  stored->excludes("--mask", "--lmax", "--iter");
  for (CLI::Option* const settled : std::span(all).subspan(before)) stored->excludes(settled);
  command
      .add_flag("--keep-workspace", own.keeps_workspace,
                "Store masks, bins, beams and coupling in the output, for --workspace")
      ->excludes(stored);
  command.add_flag("--covariance", own.has_covariance, "Estimate the Gaussian covariance, from the maps' own spectra");
  command.add_flag("--no-windows", own.omits_windows, "Leave the bandpower windows out of the output");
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
  if (operation == SkyOperation::anafast || operation == SkyOperation::decouple)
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
  add_output_options(command, options.output).description("HDF5, or FITS if it ends in .fits");
  char const* const nside_help =
      reads_maps(operation) ? "Refuse a map that has another nside" : "The nside of the map to write";
  add_count(command, "--nside", options.nside, 1, sht::Grid::max_nside, nside_help);
  add_count(command, "--lmax", options.lmax, 0, sht::Band::max_degree,
            "The highest l; by default 3 nside - 1, or less if a_lm or spectra end sooner");
  bool const decouples = operation == SkyOperation::decouple;
  if (!decouples && operation != SkyOperation::rotate)
    add_count(command, "--mmax", options.mmax, 0, sht::Band::max_degree, "The highest m; by default lmax");
  command.add_flag("--no-pol", options.temperature_only, "Use only T, and leave out Q and U");
  if (!decouples)
    add_choice(command, "--dtype", options.float32_output, {{"float64", false}, {"float32", true}},
               "The type of the output's numbers");
  if (reads_maps(operation)) add_map_input_options(command, options);
  if (writes_maps(operation)) add_map_output_options(command, options);
  if (operation >= SkyOperation::synfast) add_seed_option(command, options.seed);
  add_execution_options(command, options.execution);
  if (operation != SkyOperation::simulate) add_sky_inputs(command, options);
  if (operation == SkyOperation::rotate) add_rotation_options(command, options);
  if (decouples) add_decouple_options(command, options);
}

}  // namespace thresher::options
