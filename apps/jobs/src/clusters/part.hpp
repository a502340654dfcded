#pragma once

// The acquisitions of one rank, on their way to rank 0.

#include "clusters/output.hpp"
#include "parts.hpp"

namespace thresher::jobs {

/// Sends all that it gets. It keeps references to both; `commit` sends the rest of `result`.
std::unique_ptr<ClusterOutput> part_output(Parts& parts, ClustersResult const& result);

/// Passes on all that such outputs sent.
void take_parts(Parts& parts, ClusterOutput& output, ClustersResult& result);

}  // namespace thresher::jobs
