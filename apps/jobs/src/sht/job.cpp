#include "clock.hpp"
#include "parts.hpp"
#include "sht/output.hpp"
#include "sht/verifier.hpp"

#include <thresher/core/check.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/sky/format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace thresher::jobs {
namespace {

class SkyRun {
 public:
  SkyRun(ShtOptions const& options, Callbacks const& callbacks)
      : options_(options),
        callbacks_(callbacks),
        clock_(options.execution),
        inputs_(options),
        task_(inputs_.task),
        notes_(task_.skies.size()),
        parts_(options.execution.ranks, options.output, callbacks),
        own_(parts_.share({0, std::ssize(task_.skies)})),
        output_(parts_.leads() ? SkyOutput::open(options, inputs_) : nullptr),
        verifier_(task_) {}

  ShtResult operator()() {
    clock_.opened();
    result_ = {task_.nside, task_.band, task_.components, {}, {}, inputs_.notices, 0, {}, {}};
    if (own_.size() > 0) transform();
    SkyVerification& found = verifier_.found;
    if (!parts_.leads()) {
      parts_.finish(found);
      return result_;
    }
    parts_.merge([&](Parts::Record sky) { take_sky(sky); },
                 [&](Parts::Record totals) { found.join(Parts::value<SkyVerification>(totals[0])); });
    if (options_.execution.verify) result_.verification = found;
    clock_.finish(*output_, callbacks_, result_);
    return result_;
  }

 private:
  void transform() {
    auto const worker = SkyWorker::make(options_.execution.backend, task_, clock_.timings());
    SkyHandlers const handlers{
        [&](std::int64_t sky, std::span<double> input) { notes_[sky] = inputs_.read(sky, input); },
        [&](std::int64_t sky) { callbacks_.report(sky - own_.begin, own_.size()); },
        [&](std::int64_t sky, auto output, auto const& fits) { write(sky, output, fits); },
        [&](std::int64_t sky, int map) { return name_of_input(sky, map); }};
    if (!options_.execution.verify) return worker->run(own_.begin, own_.end, handlers);
    for (std::int64_t sky = own_.begin; sky < own_.end; ++sky) {
      worker->run(sky, sky + 1, handlers);
      clock_.verify([&] { verifier_.check(sky, handlers); });
      notes_[sky] = {};  // which it has read again
    }
  }

  std::string const& name_of_input(std::int64_t sky, int map) const {
    return map == 0 ? options_.inputs.at(sky) : options_.second_map;
  }

  /// A tolerance of 0 cannot be met, so it asks for a fixed number of steps.
  void require_convergence(std::int64_t sky, std::vector<sht::Fit> const& fits) const {
    for (int map = 0; map < std::ssize(fits); ++map) {
      if (fits[map].converged || options_.tolerance == 0) continue;
      throw io::Error(
          name_of_input(sky, map),
          fmt::format("least squares has not converged in {} iterations, after which the a_lm miss {:.3g} of "
                      "the map's norm; raise --max-iter or --tolerance, or lower --lmax",
                      fits[map].iterations, fits[map].residual));
    }
  }

  void add(std::int64_t sky, std::span<double const> values, SkyNotes const& notes, std::vector<sht::Fit> const& fits) {
    if (!parts_.leads()) {
      return parts_.send(sky, values, fits, notes.units.temperature, notes.units.polarisation,
                         notes.second_units.temperature, notes.second_units.polarisation, notes.coordinates, notes.iau,
                         notes.has_temperature, notes.sky_fractions);
    }
    output_->add(sky, values, notes, fits);
    result_.skies.push_back({fits, notes.sky_fractions});
  }

  void take_sky(Parts::Record record) {
    auto const text = [&](int field) { return Parts::copy<std::string>(record[field]); };
    SkyNotes const notes{{text(3), text(4)},
                         {text(5), text(6)},
                         text(7),
                         Parts::value<bool>(record[8]),
                         Parts::value<bool>(record[9]),
                         {},
                         Parts::copy<std::vector<double>>(record[10])};
    add(Parts::value<std::int64_t>(record[0]), Parts::values<double>(record[1]), notes,
        Parts::copy<std::vector<sht::Fit>>(record[2]));
  }

  void write(std::int64_t sky, std::span<double const> output, std::vector<sht::Fit> const& fits) {
    SkyNotes const notes = std::move(notes_[sky]);
    std::span<double const> values = task_.result_in(output);
    double const largest =
        options_.float32_output ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    if (!std::ranges::all_of(values, [&](double value) { return std::abs(value) <= largest; }) ||
        std::ranges::any_of(fits, [](auto const& fit) { return std::isnan(fit.residual); })) {
      throw io::Error(options_.inputs.at(sky), "has values so large that the result overflows");
    }
    require_convergence(sky, fits);
    if (options_.execution.verify) verifier_.expect(values);
    std::vector<double> restored;
    if (task_.operation == SkyOperation::smooth && (notes.iau || !notes.hidden.empty())) {
      restored.assign(values.begin(), values.end());
      for (std::size_t i = 2 * task_.pixels(); notes.iau && i < restored.size(); ++i) restored[i] = -restored[i];
      for (std::size_t i = 0; i < notes.hidden.size(); ++i)
        restored[i] = notes.hidden[i] ? io::sky::unseen : restored[i];
      values = restored;
    }
    add(sky, values, notes, fits);
    if (sky > 0) return;
    std::size_t const degrees = task_.band.lmax + 1;
    auto const spectrum = output.subspan(task_.values_size() + (notes.has_temperature ? 0 : degrees), degrees);
    result_.spectrum.assign(spectrum.begin(), spectrum.end());
  }

  ShtOptions const& options_;
  Callbacks const& callbacks_;
  JobClock clock_;
  SkyInputs inputs_;
  SkyTask const& task_;
  std::vector<SkyNotes> notes_;
  Parts parts_;
  Range own_;
  std::unique_ptr<SkyOutput> output_;
  SkyVerifier verifier_;
  ShtResult result_;
};

}  // namespace

void check_usage(ShtOptions const& options) {
  SkyOperation const operation = options.operation;
  require(options.inputs.empty() == (operation == SkyOperation::simulate), "there are no inputs");
  require(options.inputs.size() <= 1 || !io::sky::is_fits_name(options.output.path),
          "a FITS file holds one result; write HDF5 for several");
  require(options.lmax < 0 || options.mmax <= options.lmax, "--mmax is above --lmax");
  require(!reads_maps(operation) || options.columns.size() <= 3, "--columns names T, or Q and U, or T, Q and U");
  require(options.ring_weights.empty() || options.pixel_weights.empty(),
          "give either --ring-weights or --pixel-weights");
  require(operation != SkyOperation::smooth || options.fwhm_arcmin || !options.beam.empty() ||
              !options.pixel_window.empty(),
          "give --fwhm-arcmin, --beam or --pixel-window");
  require(operation < SkyOperation::synfast || options.nside > 0, "give --nside");
}

ShtResult run_sht(ShtOptions const& options, Callbacks const& callbacks) {
  check_usage(options);
  return SkyRun(options, callbacks)();
}

}  // namespace thresher::jobs
