#include "command.hpp"
#include "terminal.hpp"

#include <fmt/format.h>

namespace thresher::cli {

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

void Program::run_job(jobs::Execution& execution, engine::Threads threads, Job const& job) {
  execution.ranks = world.ranks();
  engine::Runtime const runtime(execution.backend, threads, world.place(), engine::Start::meanwhile);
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
  return engine::is_out_of_memory(error) ? "out of memory" : error.what();
}

std::string describe_run(jobs::Execution const& execution, double seconds) {
  std::string hardware = engine::describe_hardware(execution.backend);
  if (execution.ranks.count > 1) hardware = fmt::format("{} ranks, the first with {}", execution.ranks.count, hardware);
  return fmt::format("on {} ({}) in {:.3f} s", name_of(execution.backend), hardware, seconds);
}

}  // namespace thresher::cli
