#pragma once

// This header has what the subcommands share. Each `add_` function declares one, and the work that runs once it has
// been parsed.

#include "world.hpp"

#include <thresher/options/common.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace thresher::cli {

using namespace options;

/// Prints what a job has done.
using Summary = std::function<void()>;
using Job = std::function<Summary(jobs::Callbacks const&)>;

/// Is what a subcommand adds itself to, and runs the one that was chosen.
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

  /// Declares the options of an output, which then records this command. Returns the one that names the file.
  CLI::Option& add_output(CLI::App& command, jobs::Output& output) const {
    output.command_line = command_line;
    return add_output_options(command, output);
  }

  /// Runs this rank's share, with Kokkos started and signals caught.
  void run_job(jobs::Execution& execution, engine::Threads threads, Job const& job);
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

}  // namespace thresher::cli
