// The commands around the cluster finder, such as `thresher photons`, share this summary.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/options/detector.hpp>

#include <fmt/format.h>

namespace thresher::cli {
namespace {

void print_detector_summary(jobs::ClustersOptions const& options, jobs::DetectorReport const& report) {
  fmt::print("{} frames {}\n", report.totals.count("frames_searched"), describe_run(options.execution, report.seconds));
  print_notices(report.totals.notices);
  for (auto const& [name, value] : report.figures) {
    if (!name.starts_with("frames_"))
      fmt::print("  {:<14} {:.{}g}\n", name, value, value == std::trunc(value) ? 16 : 6);
  }
  if (report.axis) {
    fmt::print("  {}:\n", report.histogram_name);
    print_histogram(*report.axis, report.histogram);
  }
  if (report.verified) {
    fmt::print("verified on openmp: values differ by at most {:g}, and {} by more\n", report.verified->largest,
               report.verified->changed);
  }
  print_ending(report.timings, options.output);
}

}  // namespace

void add_detector_commands(Program& program) {
  for (DetectorCommand const& own : detector_commands()) {
    CLI::App& command = *program.app.add_subcommand(own.name, own.help);
    own.common->output.command_line = program.command_line;
    own.declare(command);
    auto const run = [own, &program] {
      program.run_job(own.common->execution, engine::Threads::most, [&](jobs::Callbacks const& callbacks) {
        return [&, report = own.run(callbacks)] { print_detector_summary(*own.common, report); };
      });
    };
    program.on_all_ranks(command, run, own.check);
  }
}

}  // namespace thresher::cli
