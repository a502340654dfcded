#pragma once

// This header has what the subcommands share. Each `add_` function declares one, and the work that runs once it has
// been parsed.

#include "world.hpp"

#include <thresher/options/common.hpp>

#include <functional>
#include <string>

namespace thresher::cli {

using namespace options;

/// Prints what a job has done.
using Summary = std::function<void()>;
using Job = std::function<Summary(jobs::Callbacks const&)>;

/// Collects the subcommands, and holds the work of the one that was chosen.
struct Program {
  CLI::App& app;
  /// This is the whole command, quoted for a shell.
  std::string command_line;
  World& world;
  /// The subcommand that was chosen sets this.
  std::function<void()> work{};

  /// Calls `check` while parsing, where std::invalid_argument counts as wrong usage, and `run` afterwards.
  void on_all_ranks(CLI::App& command, std::function<void()> run, std::function<void()> check = {});
  /// Does the same for work that is not shared: only the first rank runs it.
  void on(CLI::App& command, std::function<void()> run, std::function<void()> check = {});

  /// Declares the options of an output, which then records this command. Returns the one that names the file.
  CLI::Option& add_output(CLI::App& command, jobs::Output& output) const {
    output.command_line = command_line;
    return add_output_options(command, output);
  }

  /// Runs this rank's share, with Kokkos started and signals caught.
  void run_job(jobs::Execution& execution, engine::Threads threads, Job const& job);
};

/// Returns the text that standard error gets.
std::string message_of(std::exception const& error);

/// Returns "on BACKEND (HARDWARE) in SECONDS s", for a summary. Needs a Runtime.
std::string describe_run(jobs::Execution const& execution, double seconds);

void add_clusters(Program& program);
void add_detector_commands(Program& program);
void add_events(Program& program);
void add_info(Program& program);
void add_profile(Program& program);
void add_sht(Program& program);
void add_simulate(Program& program);
void add_simulate_sky(Program& program, CLI::App& simulate);
void add_vector(Program& program);

}  // namespace thresher::cli
