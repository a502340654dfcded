#include <thresher/cli/command.hpp>
#include <thresher/cli/terminal.hpp>
#include <thresher/jobs/events/job.hpp>
#include <thresher/jobs/runtime.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

using jobs::EventsOptions;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t max_index = std::int64_t{1} << 53;

void print_summary(EventsOptions const& options, jobs::EventsResult const& result) {
  auto const backend = options.execution.backend;
  fmt::print("{} events on {} ({}) in {:.3f} s: {:.3g} GB/s of columns\n", result.events, name_of(backend),
             jobs::describe_hardware(backend), result.seconds,
             1e-9 * static_cast<double>(result.column_bytes) / result.seconds);
  for (std::string const& notice : result.notices) print_notice(notice);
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
  print_timings(result.timings);
  fmt::print("wrote {}\n", printable(options.output.path));
}

void add_analysis_options(CLI::App& command, EventsOptions& options) {
  command.add_option("--analysis", "The analysis to run")->check(CLI::IsMember({"dilepton"}))->default_str("dilepton");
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
  auto const options = std::make_shared<EventsOptions>();
  CLI::App& command = *program.app.add_subcommand("events", "Find the masses of lepton pairs in collider events");
  command.add_option("inputs", options->inputs, "HDF5 files, each FILE or FILE:/path/inside")->required();
  add_output_options(program, command, options->output);
  add_analysis_options(command, *options);
  add_reading_options(command, *options);
  add_execution_options(command, options->execution);

  auto const run = [options] {
    jobs::Runtime const runtime(options->execution.backend, jobs::streaming_threads());
    auto const result = jobs::run_events(*options, Progress().callbacks());
    print_summary(*options, result);
  };
  program.on(command, run, [options] { options->axis.edges(); });
}

}  // namespace thresher::cli
