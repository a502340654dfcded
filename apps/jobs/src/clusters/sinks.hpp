#pragma once

// The sinks store what `search_inputs` emits, as HDF5 or in aare's format.

#include "clusters/setup.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

bool writes_clust(ClustersOptions const& options);
jagged::HistogramOptions spectrum_of(ClustersOptions const& options);

/// Takes the columns of clusters whose x and y count from the corner of `roi`.
std::unique_ptr<Sink> open_clust_sink(Output const& output, std::span<std::filesystem::path const> inputs,
                                      io::frames::Rectangle const& roi);
/// The sink keeps references to both.
std::unique_ptr<Sink> open_cluster_sink(ClustersOptions const& options, ClusterSetup const& setup);

}  // namespace thresher::jobs
