#include "clusters/output.hpp"
#include "clusters/pedestal_file.hpp"
#include "clusters/resume.hpp"

#include <thresher/io/frames/clust_writer.hpp>
#include <thresher/io/output_format.hpp>
#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

using detail::PayloadType;

class ClustOutput : public ClusterOutput {
 public:
  ClustOutput(ClustersOptions const& options, ClusterSetup const& setup)
      : file_(options.output.path, io::OutputFormat::clust, options.output.overwrite, setup.files),
        writer_(file_),
        roi_(setup.roi),
        payload_bytes_(setup.finder.size * setup.finder.size * bytes_in(options.payload)) {
    if (std::max(roi_.x1, roi_.y1) > 1 << 16) throw io::Error(file_.path(), "cannot hold coordinates beyond 65535");
  }

  void add(std::span<std::int64_t const> numbers, detail::HostClusters const& clusters) override {
    // The format has no place for a region, so its coordinates are those of the whole frame.
    std::vector x(clusters.x.begin(), clusters.x.end());
    std::vector y(clusters.y.begin(), clusters.y.end());
    for (std::uint16_t& column : x) column += roi_.x0;
    for (std::uint16_t& row : y) row += roi_.y0;
    for (std::size_t f = 0; f < numbers.size(); ++f) {
      std::int64_t const first = clusters.offsets[f];
      std::int64_t const count = clusters.offsets[f + 1] - first;
      writer_.frame(numbers[f], std::span(x).subspan(first, count), std::span(y).subspan(first, count),
                    clusters.data.subspan(first * payload_bytes_, count * payload_bytes_));
    }
  }

  void end_acquisition(Searched const& /*searched*/, AcquisitionResult const& /*result*/) override {}

  void commit() override {
    writer_.close();
    file_.commit();
  }

 private:
  io::OutputFile file_;
  io::frames::ClustWriter writer_;
  io::frames::Rectangle roi_;
  std::int64_t payload_bytes_;
};

class Hdf5Clusters : public ClusterOutput {
 public:
  Hdf5Clusters(ClustersOptions const& options, ClusterSetup const& setup)
      : options_(options), setup_(setup), file_(options.output, name_of(options.execution.backend), setup.files) {}

  void add(std::span<std::int64_t const> numbers, detail::HostClusters const& clusters) override {
    if (options_.payload == PayloadType::none) return;
    std::vector<std::int64_t> offsets;
    if (!std::exchange(begun_, true)) offsets.push_back(0);
    for (std::size_t f = 0; f < numbers.size(); ++f) offsets.push_back(written_ + clusters.offsets[f + 1]);
    written_ += std::ssize(clusters.x);

    io::hdf5::Writer& writer = file_.writer();
    std::string const group = root() + "/clusters";
    writer.append<std::int64_t>(group + "/offsets", offsets);
    writer.append(group + "/frame_number", numbers);
    writer.append(group + "/x", clusters.x);
    writer.append(group + "/y", clusters.y);
    using Kind = NumberType::Kind;
    NumberType const type{options_.payload == PayloadType::float32 ? Kind::real : Kind::signed_integer,
                          static_cast<std::size_t>(bytes_in(options_.payload))};
    writer.append_bytes(group + "/data", type, clusters.data, {setup_.finder.size, setup_.finder.size});
  }

  void end_acquisition(Searched const& searched, AcquisitionResult const& result) override {
    add({}, {});
    io::hdf5::Writer& writer = file_.writer();
    writer.finish_appending();
    write_pedestal(writer, root() + "/pedestal", searched.pedestal, setup_.roi);
    writer.dataset(root() + "/hitmap", searched.hit_map, {setup_.finder.cols});
    writer.dataset(root() + "/frames_since_quiet", searched.frames_since_quiet, {setup_.finder.cols});
    file_.histogram("spectrum", result.spectrum, root());

    std::string const top = root().empty() ? "/" : root();
    writer.attribute(top, "source", options_.inputs[acquisition_]);
    write_options(writer, root(), options_, setup_);
    using Entry = std::pair<char const*, std::int64_t>;
    for (auto const& [name, value] :
         {Entry{"frames_searched", result.counts.searched},
          Entry{"frames_unwritten", result.counts.unwritten + result.counts.zero},
          Entry{"frames_incomplete", result.counts.incomplete}, Entry{"stuck_pixels", result.stuck_pixels}}) {
      writer.attribute(top, name, value);
    }
    ++acquisition_;
    begun_ = false;
    written_ = 0;
  }

  void commit() override {
    file_.close();
    file_.commit();
  }

 private:
  std::string root() const { return group_of_input(acquisition_, options_.inputs.size()); }

  ClustersOptions const& options_;
  ClusterSetup const& setup_;
  ResultFile file_;
  std::size_t acquisition_ = 0;
  bool begun_ = false;
  std::int64_t written_ = 0;
};

}  // namespace

bool ClusterOutput::is_clust(std::filesystem::path const& path) {
  return io::format_named_by(path) == io::OutputFormat::clust;
}

std::unique_ptr<ClusterOutput> ClusterOutput::open(ClustersOptions const& options, ClusterSetup const& setup) {
  if (is_clust(options.output.path)) return std::make_unique<ClustOutput>(options, setup);
  return std::make_unique<Hdf5Clusters>(options, setup);
}

}  // namespace thresher::jobs
