#include "sht/decouple_job.hpp"
#include "sht/first_sky.hpp"
#include "sht/plain_recipe.hpp"
#include "sht/sinks.hpp"

#include <thresher/engine/skies.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/output_format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace thresher::jobs {
namespace {

constexpr char const* sampled_maximum = "sampled difference";

/// Transforms skies under the driver. The ranks share whole inputs. Each goes through the pipeline as one batch, and
/// through one Recipe on the device.
class SkyJob final : public Job {
 public:
  explicit SkyJob(ShtOptions const& options) : options_(options), task_(SkyTask::survey(options)) {}

  Range work() const override { return {0, std::ssize(task_.skies)}; }
  std::unique_ptr<Sink> open_sink() override { return open_sky_sink(task_, stored_); }

  void run(Range part, Pass const& pass, Emit const& emit) override {
    if (part.size() == 0) return;
    sht::Setup const setup{task_.band,           task_.grid,
                           task_.is_polarised(), task_.ring_weights,
                           task_.pixel_weights,  [&] { pass.progress(current_ - part.begin, part.size()); }};
    if (pass.is_check) return check(part, setup, emit);
    try {
      transform(part, pass, setup, emit);
    } catch (sht::NotFinite const& fault) {
      throw task_.error_for(current_, fault, "mask them, or give " + io::option_name("nan_unseen"));
    } catch (sht::NotConverged const& fault) {
      throw io::Error(task_.name_of_map(current_, fault.input),
                      fmt::format("{}; raise {} or {}, or lower {}", fault.what(), io::option_name("max_iter"),
                                  io::option_name("tolerance"), io::option_name("lmax")));
    } catch (sht::Refused const& fault) {
      throw io::Error(task_.name_of_map(current_, fault.input), fault.what());
    }
  }

  Tolerance tolerance(std::string const& name) const override {
    if (name == fits_column || name == fractions_column) return {};
    return {.bound = whole_bound(), .is_of_norm = true};
  }

  ShtResult summarise(Report const& report) const {
    ShtResult result{task_.nside,    task_.band, task_.components(), stored_,       spectrum_, task_.notices,
                     report.seconds, {},         report.timings,     task_.geometry};
    // A rank without a sky has sampled nothing.
    if (report.verified && report.totals.maxima.contains(sampled_maximum)) {
      result.verification = {report.verified->largest, whole_bound(), report.totals.maxima.at(sampled_maximum),
                             DirectSums::bound(task_.band)};
    }
    return result;
  }

 private:
  /// Least squares may stop an iteration apart on two backends.
  double whole_bound() const { return std::max(1e-10, 100 * options_.tolerance.value_or(0)); }

  /// Counts the device's bytes beside the plan and the pipeline: the a_lm, a copy of the maps, and for an analysis its
  /// own workspace and the mask.
  std::int64_t workspace_bytes() const {
    std::int64_t const maps = task_.maps_at(nullptr).bytes();
    std::int64_t const alm = task_.alm_at(nullptr).bytes();
    if (!reads_maps(options_.operation)) return alm + (options_.nested_output ? maps : 0);
    return 3 * maps + (3 + task_.maps()) * alm +
           (options_.operation == SkyOperation::rotate ? 64 * task_.band.size() : 0) +
           (options_.mask.empty() ? 0 : 8 * task_.pixels());
  }

  /// Returns the part of the recipe that is the same for all skies, with its arrays on the device.
  sht::Recipe common_recipe(engine::Where const& where, Range part) {
    auto const allocate = [&](Array const& like) {
      return engine::get(where.backend).allocate(where, like.type, like.shape);
    };
    auto const upload = [&](Array const& host) {
      Array device = allocate(host);
      engine::get(where.backend).upload(where, host, device);
      return device;
    };
    sht::Recipe recipe = task_.analysis();
    recipe.reports_residual = true;
    recipe.seed = options_.seed;
    recipe.nested_output = options_.nested_output;
    if (!task_.filter.empty()) recipe.filter = upload(Array::borrowing(task_.filter, {task_.degrees()}));
    if (!options_.mask.empty()) {
      recipe.mask_is_nested = task_.is_nested(part.begin);
      Array const mask = Array::borrowing(task_.mask(recipe.mask_is_nested));
      recipe.mask = where.backend == Backend::openmp ? mask : upload(mask);
    }
    // The a_lm of the other two operations lie in each sky's input or output.
    if (options_.operation == SkyOperation::map2alm || options_.operation == SkyOperation::alm2map) return recipe;
    while (std::ssize(recipe.alm) < std::max(task_.maps(), 1)) recipe.alm.push_back(allocate(task_.alm_at(nullptr)));
    return recipe;
  }

  /// Returns a sky's maps, if it has any, as a recipe needs them. Of `masked`, only the mask counts.
  std::vector<sht::Recipe::Input> take_maps(Backend backend, sht::Intake& intake, sht::Recipe const& masked,
                                            std::int64_t sky, std::byte* input) {
    auto maps = task_.inputs_at(sky, input);
    if (maps.empty()) return maps;
    engine::get(backend).skies().in_turn({backend}, [&] {
      task_.skies[sky].found.sky_fractions =
          intake.take(maps, {masked.mask, masked.mask_is_nested, options_.remove_monopole});
    });
    return maps;
  }

  sht::Recipe recipe_of(std::int64_t sky, sht::Recipe recipe, std::byte* input, std::byte* output) const {
    if (options_.operation == SkyOperation::map2alm) recipe.alm = {task_.alm_at(output)};
    if (options_.operation == SkyOperation::alm2map) recipe.alm = {task_.alm_at(input)};
    if (options_.operation >= SkyOperation::synfast) recipe.power = task_.spectra_at(input);
    recipe.first_sky = sky;
    recipe.rotation = task_.skies[sky].rotation;
    recipe.spectra = task_.spectra_at(output + task_.bytes_before_spectra());
    if (writes_maps(options_.operation)) recipe.output = task_.maps_at(output);
    return recipe;
  }

  void transform(Range part, Pass const& pass, sht::Setup const& setup, Emit const& emit) {
    std::optional<FirstSky> first;
    if (FirstSky::is_worth_reading(pass.backend, task_)) first.emplace(task_, part.begin);
    engine::Skies& skies = engine::get(pass.backend).skies();
    engine::Where const where{pass.backend};
    sht::Traffic traffic{part.begin, part.end, task_.input_bytes(),
                         task_.bytes_before_spectra() + task_.spectra_at(nullptr).bytes()};
    skies.require_room(pass.backend, setup, traffic,
                       workspace_bytes() + (first && part.size() > 1 ? traffic.input_bytes : 0));
    auto const runner = [&] {
      Stopwatch const watch(pass.timings, "make the plan");
      return skies.make_runner(where, setup);
    }();
    if (first) traffic.first_on_device = first->upload(where, pass.timings);
    sht::Recipe const common = common_recipe(where, part);
    auto const intake = skies.make_intake(where, task_.grid.value());
    traffic.read = [&](std::int64_t sky, std::span<std::byte> input) { task_.read(sky, input); };
    traffic.work = [&](std::int64_t sky, std::byte* input, std::byte* output) {
      current_ = sky;
      sht::Recipe recipe = recipe_of(sky, common, input, output);
      recipe.inputs = take_maps(pass.backend, *intake, common, sky, input);
      task_.skies[sky].found.fits = skies.run(where, *runner, recipe);
    };
    traffic.write = [&](std::int64_t sky, std::span<std::byte const> output) {
      emit({columns_of(sky, take_output(sky, Array::borrowing(NumberType::of<double>(), output).values<double>()))});
    };
    skies.stream(pass.backend, traffic, pass.timings);
  }

  /// Returns the part of a sky's output that the operation is for, and keeps the first sky's spectrum for the summary.
  std::span<double const> take_output(std::int64_t sky, std::span<double const> output) {
    auto const spectra = output.subspan(task_.bytes_before_spectra() / sizeof(double));
    auto const values =
        options_.operation == SkyOperation::anafast ? spectra : output.first(output.size() - spectra.size());
    double const largest =
        options_.float32_output ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    if (!std::ranges::all_of(values, [&](double value) { return std::abs(value) <= largest; }))
      throw io::Error(options_.inputs.at(sky), "has values so large that the result overflows");
    auto const shown = spectra.subspan(task_.skies[sky].has_temperature() ? 0 : task_.degrees(), task_.degrees());
    if (sky == 0) spectrum_.assign(shown.begin(), shown.end());
    return values;
  }

  void check(Range part, sht::Setup const& setup, Emit const& emit) {
    engine::Skies& skies = engine::get(Backend::openmp).skies();
    auto const runner = skies.make_runner({Backend::openmp}, setup);
    auto const intake = skies.make_intake({Backend::openmp}, task_.grid.value());
    sht::Recipe masked{.mask_is_nested = task_.is_nested(part.begin)};
    if (!options_.mask.empty()) masked.mask = Array::borrowing(task_.mask(masked.mask_is_nested));
    std::vector<std::byte> input(task_.input_bytes());
    for (current_ = part.begin; current_ < part.end; ++current_) {
      task_.read(current_, input);
      auto const maps = take_maps(Backend::openmp, *intake, masked, current_, input.data());
      DirectSums direct(task_.grid.value(), task_.band, task_.components(), current_);
      auto const values = compute_plainly(task_, current_, {input, maps}, *runner, direct);
      emit({columns_of(current_, values), {.maxima{{sampled_maximum, direct.largest_difference}}}});
    }
  }

  /// A check has no fits of its own, and repeats those of the first pass.
  Columns columns_of(std::int64_t sky, std::span<double const> values) const {
    SkyResult const& found = task_.skies[sky].found;
    std::vector<double> fits;
    for (sht::Fit const& fit : found.fits)
      fits.insert(fits.end(), {fit.residual, static_cast<double>(fit.iterations), fit.converged ? 1.0 : 0.0});
    Columns columns{{sky_column(sky), Array::borrowing(values)},
                    {fits_column, Array::owning(std::move(fits), {3})},
                    {fractions_column, Array::borrowing(found.sky_fractions)}};
    if (!options_.execution.verify) return columns;

    // UNSEEN would hide any fault in a norm, and a far brighter T those of the polarisation. So the verifier gets
    // columns without them too. Least squares stops by all rows together, and promises nothing for some of them alone.
    if (options_.operation == SkyOperation::smooth && !found.sky_fractions.empty()) {
      std::vector<double> seen(values.size());
      std::ranges::replace_copy(values, seen.begin(), sht::unseen, 0.0);
      values = (columns["what is seen of " + sky_column(sky)] = Array::owning(std::move(seen))).values<double>();
    }
    std::size_t const row =
        values.size() / (options_.operation == SkyOperation::anafast ? task_.spectra() : task_.components());
    if (task_.is_polarised() && !options_.tolerance)
      columns["the polarisation of " + sky_column(sky)] = Array::borrowing(values.subspan(row, 2 * row));
    return columns;
  }

  ShtOptions const& options_;
  SkyTask task_;
  /// This is the sky whose kernels are being enqueued.
  std::int64_t current_ = 0;
  std::vector<SkyResult> stored_;
  std::vector<double> spectrum_;
};

}  // namespace

void check_usage(ShtOptions const& options) {
  auto const name = io::option_name;
  SkyOperation const operation = options.operation;
  require(options.inputs.empty() == (operation == SkyOperation::simulate), "there are no inputs");
  require(options.inputs.size() <= 1 || io::format_named_by(options.output.path) != io::OutputFormat::fits,
          "a FITS file holds one result; write HDF5 for several");
  require(options.lmax < 0 || options.mmax <= options.lmax, name("mmax"), " is above ", name("lmax"));
  require(!reads_maps(operation) || options.columns.size() <= 3, name("columns"),
          " names T, or Q and U, or T, Q and U");
  require(options.ring_weights.empty() || options.pixel_weights.empty(), "give either ", name("ring_weights"), " or ",
          name("pixel_weights"));
  require(operation != SkyOperation::smooth || options.fwhm_arcmin || !options.beam.empty() ||
              !options.pixel_window.empty(),
          "give ", name("fwhm_arcmin"), ", ", name("beam"), " or ", name("pixel_window"));
  require(operation < SkyOperation::synfast || options.nside > 0 || !options.like.empty() || options.car_arcmin,
          "give ", name("nside"), ", ", name("like"), " or ", name("car_arcmin"));
  if (options.car_arcmin) sht::CarGeometry::full_sky(*options.car_arcmin);
  require(operation != SkyOperation::rotate || options.to_frame.empty() != options.euler_degrees.empty(),
          "give either ", name("to_coords"), " or ", name("euler_deg"));
  if (operation != SkyOperation::decouple) return;
  io::require_honest_name(options.output.path, io::OutputFormat::hdf5);
  DecoupleOptions const& own = options.decoupling;
  if (!own.workspace.empty()) return;
  require(!options.mask.empty(), "give ", name("mask"), " or ", name("workspace"));
  require((own.bin_width > 0) == own.bin_edges.empty(), "give either ", name("bin_width"), " or ", name("bin_edges"));
  if (!own.bin_edges.empty())
    sht::Bins::from_edges(options.lmax < 0 ? sht::Band::max_degree : options.lmax, own.bin_edges);
}

ShtResult run_sht(ShtOptions const& options, Callbacks const& callbacks) {
  check_usage(options);
  if (options.operation == SkyOperation::decouple) return run_decouple(options, callbacks);
  std::optional<SkyJob> job;
  Report const report =
      drive([&]() -> Job& { return job.emplace(options); }, options.execution, options.output, callbacks);
  return job.value().summarise(report);
}

}  // namespace thresher::jobs
