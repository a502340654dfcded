#pragma once

// What the subcommands share. Each `add_` function declares one, and the work that runs once it has been parsed.

#include <thresher/cli/world.hpp>

#include <CLI/CLI.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace thresher::cli {

/// The largest number of a frame or an event that an option takes.
inline constexpr std::int64_t max_index = std::int64_t{1} << 53;

/// Prints what a job has done.
using Summary = std::function<void()>;
using Job = std::function<Summary(jobs::Callbacks const&)>;

struct Program {
  CLI::App& app;
  /// The whole command, quoted for a shell.
  std::string command_line;
  World& world;
  /// Set by the subcommand that was chosen.
  std::function<void()> work{};

  /// Calls `check` while parsing, where std::invalid_argument counts as wrong usage, and `run` afterwards.
  void on_all_ranks(CLI::App& command, std::function<void()> run, std::function<void()> check = {});
  /// The same for work that is not shared: only the first rank runs it.
  void on(CLI::App& command, std::function<void()> run, std::function<void()> check = {});

  /// Runs this rank's share, with Kokkos started and signals caught.
  void run_job(jobs::Execution& execution, jobs::Threads threads, Job const& job);
};

/// What standard error is told.
std::string message_of(std::exception const& error);

/// For a summary. Needs a Runtime.
std::string describe_hardware(jobs::Execution const& execution);

void add_clusters(Program& program);
void add_events(Program& program);
void add_info(Program& program);
void add_profile(Program& program);
void add_sht(Program& program);
void add_simulate(Program& program);
void add_simulate_sky(Program& program, CLI::App& simulate);
void add_vector(Program& program);

/// Returns the option that names the file.
CLI::Option& add_output_options(Program const& program, CLI::App& command, jobs::Output& output);
void add_execution_options(CLI::App& command, jobs::Execution& execution);
void add_seed_option(CLI::App& command, std::uint64_t& seed);

/// An option that sets `target` to one of some values, the first by default.
template <class T>
void add_choice(CLI::App& command, char const* option, T& target, std::vector<std::pair<std::string, T>> const& choices,
                char const* help) {
  target = choices.front().second;
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), &std::pair<std::string, T>::first);
  auto const choose = [&target, choices, names](std::string const& name) {
    target = choices[std::ranges::find(names, name) - names.begin()].second;
  };
  command.add_option_function<std::string>(option, choose, help)
      ->check(CLI::IsMember(names))
      ->default_str(names.front());
}

/// Takes decimal numbers from `low` to `high`, and so no NaN.
CLI::Validator between(double low, double high);
/// Takes whole decimal numbers from `low` to `high`, written as 1000000 or as 1e6.
CLI::Validator count_between(std::int64_t low, std::int64_t high);

}  // namespace thresher::cli
