#pragma once

// The jobs that read a detector's frames share these groups of options.

#include <thresher/jobs/clusters/job.hpp>
#include <thresher/options/common.hpp>

namespace thresher::options {

/// Declares how the finder decides, and how a run shows itself while it goes on.
void add_finder_options(CLI::App& command, jobs::ClustersOptions& options);
void add_spectrum_options(CLI::App& command, SpectrumBins& spectrum);
/// Declares the darks, the maps and the region.
void add_pedestal_options(CLI::App& command, jobs::ClustersOptions& options);
/// Declares which frames are read, and how. This comes last, since it also lets all options note that they were given.
void add_reading_options(CLI::App& command, jobs::ClustersOptions& options);

/// `set` gets X0, X1, Y0 and Y1.
void add_rectangle_option(CLI::App& command, char const* name, char const* help,
                          std::function<void(std::vector<std::int64_t> const&)> const& set);

}  // namespace thresher::options
