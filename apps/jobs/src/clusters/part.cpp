#include "clusters/part.hpp"

namespace thresher::jobs {
namespace {

enum class Sent : std::uint8_t { clusters, acquisition, notice };

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

class PartOutput : public ClusterOutput {
 public:
  PartOutput(Parts& parts, ClustersResult const& result) : parts_(parts), result_(result) {}

  void add(std::span<std::int64_t const> numbers, detail::HostClusters const& clusters) override {
    parts_.send(Sent::clusters, numbers, clusters.offsets, clusters.x, clusters.y, clusters.data);
  }

  void end_acquisition(Searched const& searched, AcquisitionResult const& result) override {
    Pedestal const& p = searched.pedestal;
    parts_.send(Sent::acquisition, result.counts,
                std::array{result.stuck_pixels, result.spectrum.underflow, result.spectrum.overflow},
                result.spectrum.edges, result.spectrum.counts, searched.hit_map, searched.frames_since_quiet,
                std::array{p.rows, p.cols, p.frames, p.interval, p.place}, p.origin, p.sum, p.squares, p.held_mean,
                p.held_variance);
  }

  void commit() override {
    for (std::string const& notice : result_.notices) parts_.send(Sent::notice, notice);
    parts_.finish(result_.frame_bytes);
  }

 private:
  Parts& parts_;
  ClustersResult const& result_;
};

void take_acquisition(Parts::Record record, ClusterOutput& output, ClustersResult& result) {
  auto const integers = [&](int field) { return Parts::copy<Integers>(record[field]); };
  auto const reals = [&](int field) { return Parts::copy<Reals>(record[field]); };
  auto const counts = Parts::value<FrameCounts>(record[1]);
  Integers const totals = integers(2);
  auto const sizes = Parts::values<int>(record[7]);
  Pedestal const pedestal{sizes[0], sizes[1], sizes[2],  sizes[3],  sizes[4],
                          reals(8), reals(9), reals(10), reals(11), reals(12)};
  result.acquisitions.push_back({counts, totals[0], {reals(3), integers(4), totals[1], totals[2]}});
  output.end_acquisition({counts, pedestal, integers(5), integers(6)}, result.acquisitions.back());
}

void take_part(Parts::Record record, ClusterOutput& output, ClustersResult& result) {
  switch (Parts::value<Sent>(record[0])) {
    case Sent::clusters:
      return output.add(Parts::values<std::int64_t>(record[1]),
                        {Parts::values<std::int64_t>(record[2]), Parts::values<std::uint16_t>(record[3]),
                         Parts::values<std::uint16_t>(record[4]), record[5]});
    case Sent::acquisition:
      return take_acquisition(record, output, result);
    case Sent::notice:
      return result.notices.push_back(Parts::copy<std::string>(record[1]));
  }
}

}  // namespace

std::unique_ptr<ClusterOutput> part_output(Parts& parts, ClustersResult const& result) {
  return std::make_unique<PartOutput>(parts, result);
}

void take_parts(Parts& parts, ClusterOutput& output, ClustersResult& result) {
  parts.merge([&](Parts::Record record) { take_part(record, output, result); },
              [&](Parts::Record totals) { result.frame_bytes += Parts::value<std::int64_t>(totals[0]); });
}

}  // namespace thresher::jobs
