#include "clusters/resume.hpp"
#include "clusters/search.hpp"
#include "clusters/sinks.hpp"

#include <thresher/io/option_name.hpp>

namespace thresher::jobs {
namespace {

/// This is the job that the driver runs. Ranks share its inputs, as each starts from the same pedestal.
class ClustersJob : public Job {
 public:
  /// Keeps a reference to `options`.
  explicit ClustersJob(ClustersOptions const& options) : options_(options), setup_(options) {}

  Range work() const override { return {0, std::ssize(options_.inputs)}; }
  std::unique_ptr<Sink> open_sink() override { return open_cluster_sink(options_, setup_); }
  void run(Range part, Pass const& pass, Emit const& emit) override {
    search_inputs(options_, setup_, part, pass, emit);
  }

  /// Everything must be equal. Pedestals are compared as numbers and not as bits, since each backend has its own NaN.
  Tolerance tolerance(std::string const& name) const override {
    return {.bound = name.starts_with("pedestal/") ? std::numeric_limits<double>::min() : 0};
  }

 private:
  ClustersOptions const& options_;
  ClusterSetup setup_;
};

}  // namespace

void check_usage(ClustersOptions const& options) {
  require(!options.inputs.empty(), "there are no inputs");
  require(options.dark.empty() != options.pedestal.empty(), "give either ", io::option_name("dark"), " or ",
          io::option_name("pedestal"));
  require(options.maps.gain.empty() || options.maps.gain_stages.empty(), "give either ", io::option_name("gain"),
          " or ", io::option_name("gain_stages"));
  require(options.first_frame >= 0 && options.max_frames >= 0 && options.max_darks >= 0,
          "a range of frames is negative");
  require(options.batch_frames >= 0 && options.batch_frames <= ClustersOptions::max_batch_frames, "batch_frames is ",
          options.batch_frames);
  require(options.readers >= 0 && options.readers <= ClustersOptions::max_readers, "readers is ", options.readers);
  spectrum_of(options);  // This throws unless the edges increase.
  require(options.split >= 0 && options.split <= ClustersOptions::max_split, "split is ", options.split);
  require(options.split == 0 || (options.payload && !writes_clust(options)), io::option_name("split"),
          " needs an HDF5 output with payloads");
  if (!writes_clust(options)) return;
  require(options.inputs.size() == 1, "a .clust file holds one acquisition; write HDF5 for several");
  require(options.payload == NumberType::of<std::int32_t>(),
          "a .clust file holds int32 payloads; write HDF5 for others, or for none");
}

ClustersResult run_clusters(ClustersOptions const& options, Callbacks const& callbacks) {
  check_usage(options);
  ClustersOptions whole = options;
  if (!whole.pedestal.empty()) take_over_options(whole);
  if (whole.maps.has_gain() && !whole.given.contains("range")) whole.finder.spectrum.high = SpectrumBins::high_in_kev;
  std::optional<ClustersJob> job;
  ClustersResult result{drive([&]() -> Job& { return job.emplace(whole); }, whole.execution, whole.output, callbacks)};
  if (whole.execution.ranks.rank > 0) return result;
  for (std::size_t i = 0; i < whole.inputs.size(); ++i) result.acquisitions.push_back(acquisition_in(result.totals, i));
  result.spectrum = spectrum_of(whole);
  result.frame_bytes = result.totals.count("bytes");
  return result;
}

}  // namespace thresher::jobs
