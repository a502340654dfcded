#include <thresher/io/hdf5/virtual_storage.hpp>

#include <fmt/format.h>

#include <set>

namespace thresher::io::hdf5 {
namespace {

constexpr int max_depth = 8;
constexpr std::size_t max_open = 32;
constexpr std::size_t max_unresolved_files = 256;

}  // namespace

VirtualStorage::VirtualStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                               hid_t creation_properties, int depth)
    : Storage(dataset, delivery, unwritten),
      mappings_(mappings_of(dataset, creation_properties)),
      depth_(depth),
      has_fill_value_(has_own_fill_value(creation_properties)) {
  if (depth == max_depth)
    throw Error(dataset.where(), fmt::format("virtual datasets nest more than {} deep", max_depth));
  std::set<std::filesystem::path> files{dataset.physical_file()};
  for (std::size_t m = 0; m < mappings_.size(); ++m) {
    Mapping const& mapping = mappings_[m];
    resolved_ = resolved_ && mapping.here && mapping.there && mapping.here->size == mapping.there->size;
    for (auto& file : source(m)->files()) files.insert(std::move(file));
  }
  files_.assign(files.begin(), files.end());
  open_.clear();
  if (!resolved_ && files_.size() > max_unresolved_files) {
    throw Error(dataset.where(), fmt::format("has irregular mappings over more than {} files, which HDF5 cannot keep "
                                             "open; name those files as the inputs",
                                             max_unresolved_files));
  }
}

std::string VirtualStorage::describe() const {
  return fmt::format("virtual, from {} sources{}", mappings_.size(), resolved_ ? "" : ", read by HDF5 on one thread");
}

std::vector<std::pair<Triple, Triple>> VirtualStorage::modules() const {
  std::set<std::pair<Triple, Triple>> boxes;
  for (Mapping const& mapping : mappings_) {
    if (auto const& box = mapping.here)
      boxes.insert({{0, box->start.row, box->start.column}, {1, box->size.row, box->size.column}});
  }
  return {boxes.begin(), boxes.end()};
}

std::shared_ptr<Storage const> VirtualStorage::source(std::size_t mapping) const {
  std::scoped_lock const lock(mutex_);
  auto const known = std::ranges::find(open_, mapping, &decltype(open_)::value_type::first);
  if (known != open_.end()) {
    open_.splice(open_.begin(), open_, known);
  } else {
    Node const node = Node::open(mappings_[mapping].source);
    auto const own = delivery_of(node);
    Delivery wanted = delivery();
    wanted.as_stored = own && own->as_stored && own->type == wanted.type;
    open_.emplace_front(mapping, Storage::open(node, wanted, unwritten(), depth_ + 1));
    if (open_.size() > max_open) open_.pop_back();
  }
  return open_.front().second;
}

std::vector<VirtualStorage::Run> VirtualStorage::runs_in(std::int64_t begin, std::int64_t end) const {
  std::vector<Run> runs;
  for (std::size_t m = 0; m < mappings_.size(); ++m) {
    Mapping const& mapping = mappings_[m];
    if (!mapping.here || !mapping.there) continue;
    Selection const& here = *mapping.here;
    Selection const& there = *mapping.there;
    // A source may end early, as after an acquisition that was stopped.
    std::int64_t const last = std::min(here.count_before(end), there.count_before(mapping.source_shape.slice));
    for (std::int64_t k = here.count_before(begin); k < last; k += runs.back().size.slice) {
      std::int64_t const count = std::min({last - k, here.run - k % here.run, there.run - k % there.run});
      runs.push_back({m,
                      {here.slice_at(k) - begin, here.start.row, here.start.column},
                      {there.slice_at(k), there.start.row, there.start.column},
                      {count, here.size.row, here.size.column}});
    }
  }
  return runs;
}

void VirtualStorage::read(std::int64_t first, std::span<std::byte> out) const {
  if (!resolved_) return read_with_library(first, out);
  std::int64_t const per_slice = shape().per_slice();
  std::int64_t const elements = std::ssize(out) / element_bytes();
  auto const runs = runs_in(first / per_slice, (first + elements) / per_slice);
  std::int64_t covered = 0;
  for (Run const& run : runs) covered += run.size.slice * run.size.per_slice();
  if (covered < elements) {
    if (unwritten() == Unwritten::refuse && has_fill_value_) return read_with_library(first, out);
    fill_unwritten(out, fmt::format("some of values {} to {} have no source", first, first + elements - 1));
  }

  std::vector<std::byte> spare;
  for (Run const& run : runs) {
    Triple const source_shape = mappings_[run.mapping].source_shape;
    std::int64_t const slice_bytes = source_shape.per_slice() * element_bytes();
    bool const whole = run.size.per_slice() == per_slice && source_shape.per_slice() == per_slice;
    if (!whole) spare.resize(run.size.slice * slice_bytes);
    source(run.mapping)
        ->read(run.there.slice * source_shape.per_slice(),
               whole ? out.subspan(run.here.slice * slice_bytes, run.size.slice * slice_bytes) : spare);
    if (whole) continue;
    copy_box(run.size, element_bytes(), spare.data(), {source_shape, {0, run.there.row, run.there.column}}, out.data(),
             {shape(), run.here});
  }
}

}  // namespace thresher::io::hdf5
