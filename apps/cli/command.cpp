#include <thresher/cli/command.hpp>
#include <thresher/cli/terminal.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace thresher::cli {
namespace {

/// NaN unless all of `text` is a number.
double number_in(std::string const& text) {
  double value = 0;
  auto const parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} && parsed.ptr == text.data() + text.size() ? value : NAN;
}

}  // namespace

void Program::on_all_ranks(CLI::App& command, std::function<void()> run, std::function<void()> check) {
  command.callback([this, run = std::move(run), check = std::move(check)] {
    try {
      if (check) check();
    } catch (std::invalid_argument const& fault) {
      throw CLI::ValidationError(fault.what());
    }
    work = run;
  });
}

void Program::on(CLI::App& command, std::function<void()> run, std::function<void()> check) {
  auto const on_first_rank = [this, run = std::move(run)] {
    if (world.ranks().rank == 0) run();
  };
  on_all_ranks(command, on_first_rank, std::move(check));
}

void Program::run_job(jobs::Execution& execution, jobs::Threads threads, Job const& job) {
  execution.ranks = world.ranks();
  jobs::Runtime const runtime(execution.backend, threads, world.place());
  Summary const summary = [&] {
    Progress progress;
    jobs::Callbacks callbacks = progress.callbacks();
    if (execution.ranks.rank > 0) callbacks.progress = {};
    callbacks.cancelled = [&, interrupted = callbacks.cancelled] { return interrupted() || world.has_failed(); };
    return job(callbacks);
  }();
  if (execution.ranks.rank == 0) summary();
}

std::string message_of(std::exception const& error) {
  return jobs::is_out_of_memory(error) ? "out of memory" : error.what();
}

std::string describe_hardware(jobs::Execution const& execution) {
  std::string const own = jobs::describe_hardware(execution.backend);
  return execution.ranks.count == 1 ? own : fmt::format("{} ranks, the first with {}", execution.ranks.count, own);
}

CLI::Option& add_output_options(Program const& program, CLI::App& command, jobs::Output& output) {
  output.command_line = program.command_line;
  auto const set_path = [&](std::string const& path) { output.path = path; };
  CLI::Option* const file = command.add_option_function<std::string>("-o,--output", set_path, "The file to write");
  command.add_flag("--overwrite", output.overwrite, "Replace the output if it exists");
  return *file->required()->type_name("FILE");
}

void add_seed_option(CLI::App& command, std::uint64_t& seed) {
  command.add_option("--seed", seed, "The same seed gives the same numbers")
      ->transform(count_between(0, (std::int64_t{1} << 53) - 1))
      ->capture_default_str();
}

void add_execution_options(CLI::App& command, jobs::Execution& execution) {
  execution.backend = jobs::default_backend();
  auto const choose = [&](std::string const& name) {
    execution.backend = name == "cuda" ? jobs::Backend::cuda : jobs::Backend::openmp;
  };
  command.add_option_function<std::string>("--backend", choose, "Where the kernels run")
      ->transform(CLI::IsMember({"cuda", "openmp"}, CLI::ignore_case))
      ->default_str(name_of(execution.backend));
  command.add_flag("--verify", execution.verify, "Run again on OpenMP, and fail if the results differ");
  command.add_flag("--timings", execution.timings, "Print the time of each stage and kernel");
}

CLI::Validator between(double low, double high) {
  auto const check = [=](std::string const& text) -> std::string {
    double const value = number_in(text);
    return value >= low && value <= high ? "" : fmt::format("'{}' is not a number from {} to {}", text, low, high);
  };
  return {check, ""};
}

CLI::Validator count_between(std::int64_t low, std::int64_t high) {
  auto const check = [=](std::string& text) -> std::string {
    double const value = number_in(text);
    if (!(value >= static_cast<double>(low) && value <= static_cast<double>(high)) || value != std::trunc(value)) {
      return fmt::format("'{}' is not a whole number from {} to {}", text, low, high);
    }
    text = std::to_string(static_cast<std::int64_t>(value));
    return "";
  };
  return {check, ""};
}

}  // namespace thresher::cli
