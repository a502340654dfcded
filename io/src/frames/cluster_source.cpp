// This reads the clusters of our own HDF5 outputs, and chooses between that format and aare's.

#include <thresher/clusters/selection.hpp>
#include <thresher/core/letter_case.hpp>
#include <thresher/io/frames/cluster_source.hpp>
#include <thresher/io/hdf5/column.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

namespace thresher::io::frames {
namespace {

/// Returns the group that has the group "clusters", given either of the two.
hdf5::Node acquisition_at(InputName const& input) {
  hdf5::Node start = hdf5::Node::open(input);
  if (start.is_group() && start.try_child("clusters/data")) return start;
  if (start.is_group() && start.name() == "clusters" && start.try_child("data"))
    return start.child(std::filesystem::path(start.path()).parent_path());
  throw Error(start.where(), start.is_group() && start.try_child("hitmap")
                                 ? "holds no clusters, as it was written without payloads"
                                 : "holds no clusters; if these are frames, give " + option_name("dark"));
}

/// Gives the clusters of an HDF5 output. A piece's `begin` and `end` count clusters.
class Hdf5Clusters : public ClusterSource {
 public:
  explicit Hdf5Clusters(InputName const& input)
      : top_(acquisition_at(input)),
        offsets_(top_.child("clusters/offsets")),
        numbers_(top_.child("clusters/frame_number")),
        x_(top_.child("clusters/x")),
        y_(top_.child("clusters/y")) {
    hdf5::Node const data = top_.child("clusters/data");
    auto const shape = data.shape();
    if (shape.size() != 3 || shape[1] != shape[2] || shape[1] < 2 || shape[1] > max_cluster_size)
      throw Error(data.where(), fmt::format("must be [cluster, K, K], with K from 2 to {}", max_cluster_size));
    hdf5::Delivery const delivery = hdf5::numbers_of(data);
    stored_ = delivery.type;
    data_ = hdf5::Storage::open(data, delivery);
    where = top_.child("clusters").where();
    files = data_->files();
    files.push_back(input.file);
    frames = numbers_.size();
    clusters = shape[0];
    layout = {shape[1], is_payload_type(stored_) ? stored_ : NumberType::of<double>()};
    if (offsets_.size() != frames + 1 || x_.size() != clusters || y_.size() != clusters || offset(0) != 0 ||
        offset(frames) != clusters) {
      throw Error(where, "has offsets, frame numbers, x, y and data that do not fit each other");
    }
    read_region();
  }

  Piece after(Piece const& previous, std::int64_t wanted) const override {
    Piece piece{previous.end_frame(), previous.end, previous.end};
    std::vector<std::int64_t> ends;
    for (std::int64_t f = piece.first_frame;
         f < frames && piece.end - piece.begin < wanted && f - piece.first_frame < most_frames;) {
      ends.resize(std::min<std::int64_t>(frames - f, 1024));
      offsets_.read(f + 1, std::span(ends));
      for (std::size_t i = 0; i < ends.size() && piece.end - piece.begin < wanted; ++i, ++f) {
        if (ends[i] < piece.end || ends[i] > clusters)
          throw Error(offsets_.where(), fmt::format("is out of order at frame {}", f));
        piece.end = ends[i];
        piece.offsets.push_back(piece.end - piece.begin);
      }
    }
    piece.numbers.resize(piece.offsets.size() - 1);
    numbers_.read(piece.first_frame, std::span(piece.numbers));
    return piece;
  }

  void read(Piece const& piece, std::span<std::uint16_t> x, std::span<std::uint16_t> y,
            std::span<std::byte> data) const override {
    std::vector<std::int32_t> places(x.size());
    for (auto const& [column, out] : {std::pair{&x_, x}, {&y_, y}}) {
      column->read(piece.begin, std::span(places));
      if (std::ranges::any_of(places, [](std::int32_t place) { return place < 0 || place > 0xFFFF; }))
        throw Error(column->where(), "has a value that is not from 0 to 65535");
      std::ranges::copy(places, out.begin());
    }
    std::int64_t const first = piece.begin * layout.size * layout.size;
    if (stored_ == layout.type) return data_->read(first, data);
    std::span const values(reinterpret_cast<double*>(data.data()), data.size() / sizeof(double));
    std::vector<std::byte> stored(values.size() * stored_.bytes);
    data_->read(first, stored);
    convert(stored_, stored.data(), values);
  }

  std::vector<double> stored_map(std::string const& path) const override {
    auto const dataset = top_.try_child(path);
    if (!dataset) return {};
    SmallArray map = SmallArray::of(*dataset);
    if (map.shape.size() < 2 || map.values.empty() || map.shape.back() != region.cols() ||
        map.shape.end()[-2] != region.rows())
      throw Error(map.where, "has not the shape of the frames");
    return std::move(map.values);
  }

 private:
  std::int64_t offset(std::int64_t frame) const {
    std::int64_t value = 0;
    offsets_.read(frame, std::span(&value, 1));
    return value;
  }

  void read_region() {
    std::vector<std::int64_t> edges;
    if (top_.has_attribute("roi")) {
      edges = top_.integers_attribute("roi");
    } else if (auto const hits = top_.try_child("hitmap"); hits && hits->shape().size() == 2) {
      auto const pedestal = top_.try_child("pedestal");
      auto const corner = [&](char const* name) {
        return pedestal && pedestal->has_attribute(name)
                   ? std::clamp<std::int64_t>(pedestal->integer_attribute(name), -1, 1 << 29)
                   : 0;
      };
      auto const side = [&](int axis) { return std::min<std::int64_t>(hits->shape()[axis], 1 << 29); };
      edges = {corner("first_column"), corner("first_column") + side(1), corner("first_row"),
               corner("first_row") + side(0)};
    }
    if (edges.empty()) return;
    if (edges.size() == 4 && std::ranges::min(edges) >= 0 && std::ranges::max(edges) <= 1 << 28)
      region = {edges[0], edges[1], edges[2], edges[3]};
    if (std::min(region.rows(), region.cols()) < 1 || std::max(region.rows(), region.cols()) > 1 << 16)
      throw Error(top_.where(), "has a region that no frame has");
  }

  hdf5::Node top_;
  hdf5::DatasetColumn offsets_;
  hdf5::DatasetColumn numbers_;
  hdf5::DatasetColumn x_;
  hdf5::DatasetColumn y_;
  NumberType stored_;
  std::unique_ptr<hdf5::Storage> data_;
};

}  // namespace

bool ClusterSource::is_clust(std::filesystem::path const& path) {
  return lowercase(path.extension().string()) == ".clust";
}

std::vector<InputName> ClusterSource::acquisitions(InputName const& input) {
  if (is_clust(input.file) || !input.inside.empty()) return {input};
  hdf5::Node const root = hdf5::Node::open(input);
  std::vector<InputName> found;
  while (root.try_child(fmt::format("inputs/{}", found.size())))
    found.push_back({input.file, fmt::format("/inputs/{}", found.size())});
  return found.empty() ? std::vector{input} : found;
}

std::unique_ptr<ClusterSource> ClusterSource::open(InputName const& input, PayloadLayout const& layout) {
  if (is_clust(input.file)) return open_clust_file(input.file, layout);
  return std::make_unique<Hdf5Clusters>(input);
}

}  // namespace thresher::io::frames
