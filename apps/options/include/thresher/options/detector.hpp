#pragma once

#include <thresher/jobs/detector/jobs.hpp>
#include <thresher/options/keywords.hpp>

namespace thresher::options {

/// Is one of the jobs around the cluster finder, with options of its own that parsing fills.
struct DetectorCommand {
  std::string name;
  std::string help;
  /// These are the options that all of them have.
  std::shared_ptr<jobs::ClustersOptions> common;
  std::function<void(CLI::App&)> declare;
  /// Throws std::invalid_argument for options that cannot go together.
  std::function<void()> check;
  std::function<jobs::DetectorReport(jobs::Callbacks const&)> run;
};

std::vector<DetectorCommand> detector_commands();

/// Declares the options of `select` without an output, for a caller that wants the clusters in memory.
void add_read_options(CLI::App& command, jobs::SelectOptions& options);

}  // namespace thresher::options
