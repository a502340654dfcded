#include <thresher/options/events.hpp>

#include <sstream>

namespace thresher::options {
namespace {

using jobs::EventsOptions;

void add_dilepton_options(CLI::App& command, EventsOptions& options) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (std::size_t f = 0; f < jobs::flavour_count; ++f) {
    std::string const name = jobs::flavour_names[f];
    add_real(command, "--" + name + "-min-pt", options.cuts[f].min_pt, -infinity, infinity,
             "Keep " + name + "s with pt above this");
    add_real(command, "--" + name + "-max-eta", options.cuts[f].max_abs_eta, 0, infinity,
             "Keep " + name + "s with |eta| below this");
  }
  auto const test_charges = [&] {
    for (LeptonCuts& cuts : options.cuts) cuts.opposite_charge = true;
  };
  command.add_flag_callback("--opposite-charge", test_charges, "Keep only pairs of opposite charge");
  add_count(command, "--bins", options.bins, 1, jagged::Bins::max_bins, "Bins of the mass histograms");
  command.add_option("--range", options.range, "Range of the mass histograms")
      ->type_name("LOW HIGH")
      ->default_str("0 200");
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
  add_count(command, "--first-event", options.first_event, 0, max_index,
            "Start at this event, counted across the inputs from 0");
  add_count(command, "--max-events", options.max_events, 0, max_index, "Stop after this many events");
  auto const set_part = [&](std::string const& text) {
    auto& [part, parts] = options.part.emplace();
    char slash = 0;
    std::istringstream words(text);
    if (!(words >> part >> slash >> parts) || slash != '/' || !words.eof())
      throw CLI::ValidationError("--part", "'" + text + "' is not like 0/100");
  };
  command.add_option_function<std::string>("--part", set_part, "Do only part I of N, from 0, for thresher merge")
      ->type_name("I/N");
  command.add_flag("--skip-unreadable", options.skip_unreadable, "List an input that cannot be read, and leave it out");
  add_count(command, "--batch-bytes", options.batch_bytes, 1, EventsOptions::max_batch_bytes,
            "Size of a batch in memory");
  add_count(command, "--readers", options.readers, 1, EventsOptions::max_readers,
            "Threads that only read; by default, the cores and the input decide");
  using enum EventsOptions::Decode;
  add_choice(command, "--decode", options.decode, {{"auto", automatic}, {"readers", readers}, {"kernels", kernels}},
             "What decompresses ROOT files; auto takes the kernels on a GPU");
  add_execution_options(command, options.execution);
}

}  // namespace thresher::options
