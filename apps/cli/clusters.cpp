// `thresher clusters` finds photons in detector frames, and prints their summary.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/options/clusters.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

using jobs::ClustersOptions;

void print_summary(ClustersOptions const& options, jobs::ClustersResult const& result) {
  std::int64_t frames = 0;
  for (auto const& acquisition : result.acquisitions) frames += acquisition.searched;
  fmt::print("{} frames {}: {:.3g} GB/s of frames and darks\n", frames, describe_run(options.execution, result.seconds),
             1e-9 * static_cast<double>(result.frame_bytes) / result.seconds);
  print_notices(result.totals.notices);
  for (std::size_t i = 0; i < result.acquisitions.size(); ++i) {
    jobs::AcquisitionResult const& own = result.acquisitions[i];
    fmt::print("{}: {} clusters (sums below the spectrum {}, above {}); {} stuck pixels\n",
               printable(options.inputs[i]), own.clusters, own.spectrum.underflow.entries,
               own.spectrum.overflow.entries, own.stuck_pixels);
    if (i == 0) print_histogram(result.spectrum.axes.front(), own.spectrum);
  }
  if (result.verified)
    fmt::print("verified on openmp: same clusters; pedestals differ by at most {:g} (bound 0)\n",
               result.verified->largest);
  print_ending(result.timings, options.output);
}

}  // namespace

void add_clusters(Program& program) {
  auto const options = std::make_shared<ClustersOptions>();
  CLI::App& command = *program.app.add_subcommand("clusters", "Find photons in detector frames");
  options->output.command_line = program.command_line;
  add_clusters_options(command, *options);

  auto const run = [options, &program] {
    program.run_job(options->execution, engine::Threads::most, [&](jobs::Callbacks const& callbacks) {
      return [&, result = jobs::run_clusters(*options, callbacks)] { print_summary(*options, result); };
    });
  };
  program.on_all_ranks(command, run, [options] { jobs::check_usage(*options); });
}

}  // namespace thresher::cli
