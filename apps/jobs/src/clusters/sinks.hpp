#pragma once

// The sinks store what `search_inputs` emits, as HDF5 or in aare's format.

#include "clusters/setup.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

bool writes_clust(ClustersOptions const& options);
jagged::HistogramOptions spectrum_of(ClustersOptions const& options);

/// The sink keeps references to both.
std::unique_ptr<Sink> open_cluster_sink(ClustersOptions const& options, ClusterSetup const& setup);

}  // namespace thresher::jobs
