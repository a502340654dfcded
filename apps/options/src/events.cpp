#include <thresher/options/events.hpp>

namespace thresher::options {
namespace {

using jobs::EventsOptions;

void add_dilepton_options(CLI::App& command, EventsOptions& options) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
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
  command.add_option("--bins", options.bins, "Bins of the mass histograms")
      ->transform(count_between(1, jagged::Bins::max_bins))
      ->capture_default_str();
  command.add_option("--range", options.range, "Range of the mass histograms")
      ->type_name("LOW HIGH")
      ->default_str("0 200");
}

void add_event_reading_options(CLI::App& command, EventsOptions& options) {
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

void add_events_options(CLI::App& command, EventsOptions& options) {
  command.add_option("--analysis", options.analysis, "dilepton, adl, or an analysis file FILE.toml")
      ->capture_default_str();
  command.add_option("--btag", options.btag, "The jets' b-tag for --analysis adl")->capture_default_str();
  std::string const usual_group = command.option_defaults()->get_group();
  command.option_defaults()->group(dilepton_group);
  add_dilepton_options(command, options);
  command.option_defaults()->group(usual_group);
  add_event_reading_options(command, options);
  add_execution_options(command, options.execution);
}

}  // namespace thresher::options
