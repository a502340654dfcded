#pragma once

// A run that goes on from an earlier output's pedestal also takes over that run's options, so that the two together
// give the clusters of one longer run. This stores them, and reads them back.

#include "clusters/setup.hpp"

#include <thresher/io/hdf5/writer.hpp>

namespace thresher::jobs {

/// Stores them in an acquisition's `group`, which is "" for the root, and whose pedestal has been written.
void write_options(io::hdf5::Writer& writer, std::string const& group, ClustersOptions const& options,
                   ClusterSetup const& setup);

/// Replaces each option that is not in `options.given` by that of the run that wrote `options.pedestal`.
void take_over_options(ClustersOptions& options);

}  // namespace thresher::jobs
