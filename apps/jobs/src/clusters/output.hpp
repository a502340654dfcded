#pragma once

#include "clusters/search.hpp"

namespace thresher::jobs {

/// An output in either format. Acquisitions come one after the other.
class ClusterOutput {
 public:
  /// Keeps references to both.
  static std::unique_ptr<ClusterOutput> open(ClustersOptions const& options, ClusterSetup const& setup);
  static bool is_clust(std::filesystem::path const& path);

  ClusterOutput() = default;
  ClusterOutput(ClusterOutput const&) = delete;
  ClusterOutput& operator=(ClusterOutput const&) = delete;
  virtual ~ClusterOutput() = default;

  virtual void add(std::span<std::int64_t const> numbers, detail::HostClusters const& clusters) = 0;
  virtual void end_acquisition(Searched const& searched, AcquisitionResult const& result) = 0;
  /// Completes the file, and gives it its name.
  virtual void commit() = 0;
};

}  // namespace thresher::jobs
