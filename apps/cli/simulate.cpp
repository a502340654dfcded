#include <thresher/cli/command.hpp>
#include <thresher/cli/terminal.hpp>
#include <thresher/jobs/events/simulate.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

/// An option that sets `target` to one of two values, the first by default.
template <class T>
void add_choice(CLI::App& command, char const* option, T& target, std::pair<std::string, T> const& usual,
                std::pair<std::string, T> const& other, char const* help) {
  target = usual.second;
  auto const choose = [&target, usual, other](std::string const& name) {
    target = name == usual.first ? usual.second : other.second;
  };
  command.add_option_function<std::string>(option, choose, help)
      ->check(CLI::IsMember({usual.first, other.first}))
      ->default_str(usual.first);
}

void add_simulate_events(Program& program, CLI::App& simulate) {
  using jobs::EventLayout;
  using jobs::EventModel;
  auto const options = std::make_shared<jobs::SimulateEventsOptions>();
  CLI::App& command = *simulate.add_subcommand("events", "Collider events with electrons and muons");
  add_output_options(program, command, options->output);
  command.add_option("-n,--events", options->events, "How many")
      ->transform(count_between(0, jobs::SimulateEventsOptions::max_events))
      ->capture_default_str();
  add_seed_option(command, options->generator.seed);
  add_choice(command, "--model", options->generator.model, {"z", EventModel::z_peak},
             {"benchmark", EventModel::benchmark}, "Z decays among soft leptons, or the benchmark load");
  add_choice(command, "--layout", options->layout, {"awkward", EventLayout::awkward}, {"flat", EventLayout::flat},
             "Awkward's buffers, or NanoAOD's columns");
  add_choice(command, "--dtype", options->float32, {"float64", false}, {"float32", true},
             "The type of pt, eta and phi");

  program.on(command, [options] {
    auto const leptons = jobs::simulate_events(*options, Progress().callbacks());
    fmt::print("wrote {}: {} events with {} electrons and {} muons\n", printable(options->output.path), options->events,
               leptons[0], leptons[1]);
  });
}

}  // namespace

void add_simulate(Program& program) {
  CLI::App& simulate = *program.app.add_subcommand("simulate", "Write input to try the other commands on");
  simulate.require_subcommand(1);
  add_simulate_events(program, simulate);
}

}  // namespace thresher::cli
