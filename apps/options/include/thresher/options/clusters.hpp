#pragma once

#include <thresher/jobs/clusters/job.hpp>
#include <thresher/options/keywords.hpp>

namespace thresher::options {

/// Declares all options of the job that finds clusters. Parsing then fills `options`, which must outlive `command`.
void add_clusters_options(CLI::App& command, jobs::ClustersOptions& options);

}  // namespace thresher::options
