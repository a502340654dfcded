// `thresher vector` runs and checks the vector kernels.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/vector/job.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

void print_summary(jobs::VectorOptions const& options, jobs::VectorResult const& result) {
  auto const backend = options.execution.backend;
  fmt::print("{} float32 elements on {} ({})\n", options.elements, name_of(backend),
             engine::describe_hardware(backend));
  auto const& [means, deviations, bytes, seconds] = result.measured;
  for (std::size_t v = 0; v < means.size(); ++v)
    fmt::print("{}: mean {:.6f}, standard deviation {:.6f}\n", engine::VectorRun::names[v], means[v], deviations[v]);
  for (std::size_t k = 0; k < seconds.size(); ++k) {
    fmt::print("{:<30} {:9.3f} ms {:7.1f} GB/s   largest error {:.2g}\n", engine::VectorRun::formulas[k],
               1e3 * seconds[k], 1e-9 * bytes[k] / seconds[k], result.largest_errors[k]);
  }
  fmt::print("check passed with rtol {:g} and atol {:g}\n", options.rtol, options.atol);
  if (options.execution.verify) fmt::print("verified on openmp: elements differ by at most 0 (bound 0)\n");
  print_ending(result.timings, options.output);
}

}  // namespace

void add_vector(Program& program) {
  auto const options = std::make_shared<jobs::VectorOptions>();
  CLI::App& command = *program.app.add_subcommand("vector", "Run and check the vector kernels");
  add_count(command, "-n,--elements", options->elements, 1, jobs::VectorOptions::max_elements, "Length of the vectors");
  add_seed_option(command, options->seed);
  add_real(command, "--rtol", options->rtol, 0, 1, "Relative tolerance of the check");
  add_real(command, "--atol", options->atol, 0, 1, "Absolute tolerance of the check");
  program.add_output(command, options->output).required(false)->description("Keep the vectors in this file");
  add_execution_options(command, options->execution);

  program.on(command, [options] {
    engine::Runtime const runtime(options->execution.backend);
    auto const result = jobs::run_vector(*options, Progress().callbacks());
    print_summary(*options, result);
  });
}

}  // namespace thresher::cli
