#pragma once

// The acquisitions of one rank, on their way to rank 0.

#include <thresher/jobs/clusters/output.hpp>
#include <thresher/jobs/parts.hpp>

namespace thresher::jobs {

/// Sends all that it gets. It keeps references to both; `commit` sends the rest of `result`.
std::unique_ptr<ClusterOutput> part_output(Parts& parts, ClustersResult const& result);

/// Passes on a record that such an output sent.
void take_part(Parts::Record record, ClusterOutput& output, ClustersResult& result);

}  // namespace thresher::jobs
