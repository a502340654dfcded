#include "sht/decouple_job.hpp"
#include "sht/decouple_task.hpp"
#include "sht/first_sky.hpp"

#include <thresher/engine/skies.hpp>
#include <thresher/io/error.hpp>
#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

/// The inversion magnifies the rounding of the transforms.
constexpr double bandpower_bound = 1e-8;

/// Measures bandpowers under the driver. Each rank solves the workspace for itself, and takes whole inputs through it.
class DecoupleJob final : public Job {
 public:
  explicit DecoupleJob(ShtOptions const& options) : options_(options), task_(options) {}

  Range work() const override { return {0, std::ssize(task_.skies.skies)}; }
  std::unique_ptr<Sink> open_sink() override { return open_bandpower_sink(task_); }

  void run(Range part, Pass const& pass, Emit const& emit) override {
    if (part.size() == 0) return;
    std::optional<FirstSky> first;
    if (FirstSky::is_worth_reading(pass.backend, task_.skies)) first.emplace(task_.skies, part.begin);
    std::int64_t current = part.begin;
    auto const decoupler = make_decoupler(pass, [&] { pass.progress(current - part.begin, part.size()); });
    auto const intake = engine::get(pass.backend).skies().make_intake({pass.backend}, task_.skies.grid.value());
    sht::Traffic traffic{part.begin, part.end, task_.skies.input_bytes(), 0};
    if (first) traffic.first_on_device = first->upload({pass.backend}, pass.timings);
    traffic.read = [&](std::int64_t sky, std::span<std::byte> input) { task_.skies.read(sky, input); };
    traffic.work = [&](std::int64_t sky, std::byte* input, std::byte* /*output*/) {
      current = sky;
      emit({columns_of(sky, measure(pass.backend, *intake, *decoupler, sky, input))});
    };
    traffic.write = [](std::int64_t /*sky*/, std::span<std::byte const> /*output*/) {};
    engine::get(pass.backend).skies().stream(pass.backend, traffic, pass.timings);
  }

  Tolerance tolerance(std::string const& /*name*/) const override {
    return {.bound = bandpower_bound, .is_of_norm = true};
  }

  ShtResult summarise(Report const& report) const {
    SkyTask const& skies = task_.skies;
    ShtResult result{.nside = skies.nside,
                     .band = skies.band,
                     .components = skies.components(),
                     .skies = std::vector<SkyResult>(skies.skies.size(), {{}, task_.sky_fractions}),
                     .spectrum = spectrum_,
                     .notices = skies.notices,
                     .seconds = report.seconds,
                     .timings = report.timings,
                     .bins = task_.stored.workspace.bins};
    if (report.verified) result.verification = {report.verified->largest, bandpower_bound};
    return result;
  }

 private:
  /// A check solves even a stored workspace afresh, and with other nodes.
  std::shared_ptr<sht::Decoupler> make_decoupler(Pass const& pass, std::function<void()> before_pass) {
    engine::Engine& engine = engine::get(pass.backend);
    engine::Where const where{pass.backend};
    std::vector<Array> masks;
    {
      Stopwatch const watch(pass.timings, "read the masks");
      masks = task_.read_masks();
      for (Array& mask : masks) {
        if (pass.backend == Backend::openmp) continue;
        Array const host = std::exchange(mask, engine.allocate(where, mask.type, mask.shape));
        engine.upload(where, host, mask);
      }
    }
    Stopwatch const watch(pass.timings, "make the workspace");
    sht::Workspace workspace = task_.stored.workspace;
    if (pass.is_check) workspace.blocks.clear();
    std::shared_ptr<sht::Decoupler> decoupler;
    try {
      decoupler = engine.skies().make_decoupler(
          where, std::move(workspace), masks,
          {options_.decoupling.apodisation, std::move(before_pass), pass.is_check ? 64 : 0});
    } catch (std::invalid_argument const& fault) {
      throw io::Error(options_.mask.empty() ? options_.decoupling.workspace : options_.mask, fault.what());
    }
    if (pass.is_check) return decoupler;
    task_.stored.workspace = decoupler->workspace();
    for (int row = 0; row < std::min(task_.skies.components(), 2); ++row)
      task_.sky_fractions.push_back(decoupler->sky_fraction(row));
    if (!options_.decoupling.keeps_workspace) return decoupler;
    Array const tapered = decoupler->masks();
    task_.stored.masks = Array::owning(std::vector<double>(tapered.size()), tapered.row_shape());
    engine.download(where, tapered, task_.stored.masks);
    return decoupler;
  }

  sht::Measurement measure(Backend backend, sht::Intake& intake, sht::Decoupler& decoupler, std::int64_t sky,
                           std::byte* input) const {
    SkyTask const& skies = task_.skies;
    try {
      sht::Measurement found;
      engine::get(backend).skies().in_turn({backend}, [&] {
        auto inputs = skies.inputs_at(sky, input);
        for (sht::Recipe::Input& each : inputs) intake.order_bytes(each.maps);
        found = decoupler.measure(inputs, {options_.remove_monopole, options_.decoupling.has_covariance});
      });
      return found;
    } catch (sht::NotFinite const& fault) {
      throw skies.error_for(sky, fault, "mask them");
    } catch (sht::Refused const& fault) {
      throw io::Error(skies.name_of_map(sky, fault.input), fault.what());
    }
  }

  Columns columns_of(std::int64_t sky, sht::Measurement found) {
    std::size_t const bins = task_.stored.workspace.bins.count();
    auto const row = [&](std::size_t spectrum) {
      auto const values = std::span(found.bandpowers).subspan(spectrum * bins, bins);
      return std::vector<double>(values.begin(), values.end());
    };
    if (sky == 0 && spectrum_.empty()) spectrum_ = row(task_.skies.skies.front().has_temperature() ? 0 : 1);
    Columns columns{{pseudo_column(sky), Array::owning(std::move(found.pseudo))}};
    if (!found.covariance.empty()) columns[covariance_column(sky)] = Array::owning(std::move(found.covariance));
    // A far brighter T would hide any fault of the polarisation in a norm.
    if (options_.execution.verify && task_.skies.is_polarised())
      columns["EE of sky " + std::to_string(sky)] = Array::owning(row(1));
    columns[bandpowers_column(sky)] = Array::owning(std::move(found.bandpowers));
    return columns;
  }

  ShtOptions const& options_;
  DecoupleTask task_;
  std::vector<double> spectrum_;
};

}  // namespace

ShtResult run_decouple(ShtOptions const& options, Callbacks const& callbacks) {
  std::optional<DecoupleJob> job;
  Report const report =
      drive([&]() -> Job& { return job.emplace(options); }, options.execution, options.output, callbacks);
  return job.value().summarise(report);
}

void save_workspace(io::sky::StoredWorkspace const& stored, Output const& output, Backend backend) {
  ResultFile file(output, name_of(backend));
  stored.write(file.writer());
  file.close();
  file.commit();
}

}  // namespace thresher::jobs
