#include "clusters/search.hpp"
#include "clusters/sinks.hpp"

#include <thresher/io/option_name.hpp>

namespace thresher::jobs {
namespace {

/// This is the job that the driver runs. Ranks share its inputs, as each starts from the same pedestal.
class ClustersJob : public Job {
 public:
  /// Keeps a reference to `options`.
  ClustersJob(ClustersOptions const& options, Callbacks const& callbacks)
      : options_(options), setup_(options, callbacks) {}

  ClusterSetup const& setup() const { return setup_; }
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
  check_frame_usage(options);
  require(!options.dark.empty() || !options.pedestal.empty() || !options.maps.gain_stages.empty(), "give either ",
          io::option_name("dark"), " or ", io::option_name("pedestal"));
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
  ClustersOptions const whole = completed(options);
  std::optional<ClustersJob> job;
  ClustersResult result{drive([&]() -> Job& { return job.emplace(whole, callbacks); }, whole.execution, whole.output,
                              sparing_a_stream(callbacks, [&] { return job ? &job->setup() : nullptr; }))};
  if (whole.execution.ranks.rank > 0) return result;
  for (std::size_t i = 0; i < whole.inputs.size(); ++i) result.acquisitions.push_back(acquisition_in(result.totals, i));
  result.spectrum = spectrum_of(whole);
  result.frame_bytes = result.totals.count("bytes");
  return result;
}

}  // namespace thresher::jobs
