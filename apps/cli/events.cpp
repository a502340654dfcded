#include "analysis_summary.hpp"
#include "command.hpp"
#include "terminal.hpp"

#include <thresher/core/check.hpp>
#include <thresher/engine/runtime.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

using jobs::EventsOptions;

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Result, class Body>
void print_summary(EventsOptions const& options, std::int64_t events, Result const& result, Body const& print_body) {
  auto const backend = options.execution.backend;
  fmt::print("{} events on {} ({}) in {:.3f} s: {:.3g} GB/s of columns\n", events, name_of(backend),
             describe_hardware(options.execution), result.seconds,
             1e-9 * static_cast<double>(result.column_bytes) / result.seconds);
  for (std::string const& notice : result.notices) print_notice(notice);
  print_body(result);
  print_timings(result.timings);
  fmt::print("wrote {}\n", printable(options.output.path));
}

void print_pairs(jobs::EventsResult const& result) {
  for (std::size_t f = 0; f < jobs::flavour_count; ++f) {
    auto const& flavour = result.flavours[f];
    if (!flavour) continue;
    auto const& histogram = flavour->histogram;
    fmt::print("{} pairs: {} (masses below the histogram {}, above {}, NaN {})\n", jobs::flavour_names[f],
               flavour->pairs, histogram.underflow, histogram.overflow, histogram.nan);
    print_histogram(histogram);
  }
  if (auto const& verified = result.verification) {
    fmt::print("verified on openmp: same events; masses differ by at most {:.2g} (bound {:g}); {} changed bins\n",
               verified->largest_difference, dilepton_tolerance, verified->changed_bins);
  }
}

void add_dilepton_options(CLI::App& command, EventsOptions& options) {
  for (std::size_t f = 0; f < jobs::flavour_count; ++f) {
    std::string const name = jobs::flavour_names[f];
    command.add_option("--" + name + "-min-pt", options.cuts[f].min_pt, "Keep " + name + "s with pt above this")
        ->check(between(-infinity, infinity))
        ->capture_default_str();
    command
        .add_option("--" + name + "-max-eta", options.cuts[f].max_abs_eta, "Keep " + name + "s with |eta| below this")
        ->check(between(0, infinity))
        ->capture_default_str();
  }
  auto const test_charges = [&] {
    for (LeptonCuts& cuts : options.cuts) cuts.opposite_charge = true;
  };
  command.add_flag_callback("--opposite-charge", test_charges, "Keep only pairs of opposite charge");
  command.add_option("--bins", options.axis.bins, "Bins of the mass histograms")
      ->transform(count_between(1, detail::Axis::max_bins))
      ->capture_default_str();
  auto const set_range = [&](std::pair<double, double> const& range) {
    std::tie(options.axis.low, options.axis.high) = range;
  };
  command.add_option_function<std::pair<double, double>>("--range", set_range, "Range of the mass histograms")
      ->type_name("LOW HIGH")
      ->default_str("0 200");
}

void add_reading_options(CLI::App& command, EventsOptions& options) {
  command.add_option("--first-event", options.first_event, "Start at this event, counted across the inputs from 0")
      ->transform(count_between(0, max_index));
  command.add_option("--max-events", options.max_events, "Stop after this many events")
      ->transform(count_between(0, max_index));
  command.add_option("--batch-bytes", options.batch_bytes, "Size of a batch in memory")
      ->transform(count_between(1, EventsOptions::max_batch_bytes))
      ->capture_default_str();
  command.add_option("--readers", options.readers, "Threads that read; by default, most of the cores")
      ->transform(count_between(1, EventsOptions::max_readers));
}

}  // namespace

void add_events(Program& program) {
  auto const options = std::make_shared<jobs::AnalysisOptions>(jobs::AnalysisOptions{{}, "dilepton"});
  EventsOptions& events = options->events;
  CLI::App& command = *program.app.add_subcommand("events", "Analyse collider events");
  command.add_option("inputs", events.inputs, "HDF5 files, each FILE or FILE:/path/inside")->required();
  program.add_output(command, events.output);
  command.add_option("--analysis", options->analysis, "dilepton, adl, or an analysis file FILE.toml")
      ->capture_default_str();
  auto* const btag =
      command.add_option("--btag", options->btag, "The jets' b-tag for --analysis adl")->capture_default_str();
  CLI::App& dilepton = *command.add_option_group("Of the dilepton analysis");
  add_dilepton_options(dilepton, events);
  add_reading_options(command, events);
  add_execution_options(command, events.execution);

  auto const check = [options, btag, &dilepton] {
    std::string const& analysis = options->analysis;
    options->events.axis.edges();
    require(analysis == "dilepton" || analysis == "adl" || analysis.find_first_of("./") != std::string::npos ||
                std::filesystem::exists(analysis),
            "--analysis is '", analysis, "', but must be dilepton, adl or a file");
    require(analysis == "dilepton" || dilepton.count_all() == 0,
            "the options for cuts and bins are only for --analysis dilepton");
    require(analysis == "adl" || btag->count() == 0, "--btag is only for --analysis adl");
  };
  auto const run = [options, &events, &program] {
    // Readers are several times slower than the dilepton kernels.
    bool const is_dilepton = options->analysis == "dilepton";
    auto const threads = is_dilepton ? engine::Threads::few : engine::Threads::most;
    program.run_job(events.execution, threads, [&](jobs::Callbacks const& callbacks) -> Summary {
      if (is_dilepton) {
        return [&, result = jobs::run_events(events, callbacks)] {
          print_summary(events, result.events, result, print_pairs);
        };
      }
      return [&, result = jobs::run_analysis(*options, callbacks)] {
        print_summary(events, result.cut_flow.front().passed.entries, result, print_analysis);
      };
    });
  };
  program.on_all_ranks(command, run, check);
}

}  // namespace thresher::cli
