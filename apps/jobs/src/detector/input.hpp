#pragma once

#include "clusters/search.hpp"

#include <thresher/jobs/detector/jobs.hpp>

namespace thresher::jobs {

/// Says whether the options give a pedestal, so that the inputs are frames.
bool reads_frames(DetectorOptions const& options);
/// These throw std::invalid_argument. The first is for a job that also takes stored clusters.
void check_cluster_input(DetectorOptions const& options);
void check_frame_input(DetectorOptions const& options);

/// Opens a job's inputs, which are frames or stored clusters, and checks them against each other.
class DetectorInput {
 public:
  /// Says what a job wants of its inputs.
  enum class Need : std::uint8_t {
    clusters,
    /// The frames' shape must be known too.
    placed_clusters,
    /// Those that are found are also unrounded, unless the options say otherwise.
    precise_clusters,
    frames,
  };

  DetectorInput(DetectorOptions const& given, Need need, Callbacks const& callbacks);

  /// Returns a map of the first input, if that holds clusters and such a map.
  std::vector<double> stored_map(std::string const& path) const;
  /// Returns the map by which the payloads have been divided, which is G0's of several stages, and empty if there is
  /// none. Returns nothing if the inputs differ in it.
  std::optional<std::vector<double>> applied_gain() const;

  ClustersOptions options;
  /// Only frames have this.
  std::optional<ClusterSetup> setup;
  /// These are the pixels that were searched. It is empty if that is neither known nor needed.
  io::frames::Rectangle region;
  io::frames::PayloadLayout layout;
  Selection selection;
  std::vector<std::filesystem::path> files;

 private:
  friend class DetectorPass;

  void open_frames(DetectorOptions const& given, Need need, Callbacks const& callbacks);
  void open_clusters(DetectorOptions const& given);
  void measure_region(Callbacks const& callbacks);
  void read_noise(std::string const& name);

  std::vector<io::InputName> stored_;
  std::int64_t stored_clusters_ = 0;
  std::vector<std::string> notices_;
};

/// Takes the inputs through stages, as often as one pass of a job needs. It keeps references to what it is made with.
class DetectorPass {
 public:
  /// Takes any darks. The inputs will be read `rounds` times.
  DetectorPass(DetectorInput const& input, Pass const& pass, Emit const& emit, int rounds = 1);

  std::shared_ptr<engine::Stage> make(engine::StageRecipe const& recipe) const;
  Result result_of(engine::Stage& stage) const { return stage.result({pass_.backend}); }
  /// Only frames have a pedestal.
  Pedestal const& pedestal() const { return search_.value().start(); }

  /// Takes all inputs through the selection and the route, and gives `take` the columns of each batch. Returns the
  /// notices and the counts, by the names of the output's attributes.
  Totals read(Route route, Emit const& take = [](Result const& /*batch*/) {});
  /// Gives `take` the first clusters of the first input.
  void glance(Emit const& take);

 private:
  Totals read_stored(io::InputName const& name, Route const& route, Emit const& take);

  DetectorInput const& input_;
  Pass const& pass_;
  std::int64_t to_read_;
  std::int64_t done_ = 0;
  std::optional<ClusterSearch> search_;
};

}  // namespace thresher::jobs
