#include "hdf5/chunk_index.hpp"
#include "hdf5/layouts.hpp"
#include "hdf5/lent_decoders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace thresher::io::hdf5 {
namespace {

std::vector<codecs::Filter> filters_of(hid_t creation, std::string const& where) {
  constexpr std::size_t max_parameters = 16;
  std::vector<codecs::Filter> filters(check(H5Pget_nfilters(creation), where, unreadable));
  for (unsigned i = 0; i < filters.size(); ++i) {
    std::size_t count = max_parameters;
    auto& parameters = filters[i].parameters;
    parameters.resize(count);
    filters[i].id =
        check(H5Pget_filter2(creation, i, nullptr, &count, parameters.data(), 0, nullptr, nullptr), where, unreadable);
    parameters.resize(std::min(count, max_parameters));
  }
  return filters;
}

/// Fetches stored chunks, and decodes them outside HDF5's lock where `can_decode` allows. A slab is the chunks
/// that lie side by side, and so make up one stretch of the dataset between them.
class ChunkedStorage : public Storage {
 public:
  ChunkedStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties)
      : Storage(dataset, delivery, unwritten), has_fill_value_(has_own_fill_value(creation_properties)) {
    Lock const lock;
    std::string const where = dataset.where();
    std::vector<hsize_t> sides(shape().size());
    unsigned options = 0;
    check(H5Pget_chunk(creation_properties, static_cast<int>(sides.size()), sides.data()), where, unreadable);
    check(H5Pget_chunk_opts(creation_properties, &options), where, unreadable);
    chunk_.assign(sides.begin(), sides.end());
    chunk_size_ = count_elements(chunk_, where);
    if (chunk_size_ == 0) throw Error(where, "is damaged: its chunks have no size");
    while (axis_ < slice_axis() && chunk_[axis_] == 1) ++axis_;
    if (chunk_size_ > std::int64_t{1} << 32 ||
        static_cast<double>(chunk_[axis_]) * static_cast<double>(elements_from(axis_ + 1)) > 0x1p32) {
      throw Error(where, "has chunks that span more than the limit of 2^32 values; store it with smaller ones");
    }
    slab_size_ = chunk_[axis_] * elements_from(axis_ + 1);
    index_ = std::make_unique<ChunkIndex>(dataset, chunk_, descriptor_of(dataset));
    filters_ = filters_of(creation_properties, where);
    decoded_here_ =
        delivery.as_stored && codecs::can_decode(filters_) && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) == 0;
    if (decoded_here_) return;
    for (codecs::Filter const& filter : filters_) {
      if (H5Zfilter_avail(filter.id) > 0 || lend_decoder(filter)) continue;
      throw Error(where, fmt::format("needs the HDF5 plugin for {}, which is not installed: {}", filter.name(),
                                     filter.remedy()));
    }
  }

  std::string describe() const override {
    std::string text = fmt::format("chunks of {}", fmt::join(chunk_, " x "));
    for (codecs::Filter const& filter : filters_) text += ", " + filter.name();
    if (!decoded_here_) return text + ", decoded by HDF5 on one thread";
    return filters_.empty() ? text : text + ", decoded on all threads";
  }

  bool pack(Stretch elements, std::int64_t frame, BlockPacker& packer) const override {
    if (!decoded_here_ || !codecs::is_bitshuffle_with_lz4(filters_, element_bytes()) || frame != grain() ||
        chunk_size_ != frame || slab_size_ != frame || !is_one_chunk() || elements.begin % frame != 0 ||
        elements.end % frame != 0) {
      return false;
    }
    for (std::int64_t first = elements.begin; first < elements.end; first += frame) {
      auto const corner = coordinates_of(first);
      ChunkIndex::Chunk chunk = index_->find(corner);
      auto const room = packer.room(chunk.bytes);
      if (room.empty() || index_->read(corner, chunk, room) || chunk.skipped != 0 ||
          !packer.add(room.size(), element_bytes(), frame * element_bytes())) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Holds a slab that several reads divide between them, and that the first to come decodes.
  struct SharedSlab {
    std::mutex mutex;
    std::vector<std::byte> bytes;
    Holes holes;
    std::int64_t taken = 0;  // guarded by `shared_mutex_`
  };

  /// Says whether a slab is a single chunk.
  bool is_one_chunk() const {
    auto const inner = static_cast<std::ptrdiff_t>(axis_ + 1);
    return std::equal(chunk_.begin() + inner, chunk_.end(), shape().begin() + inner);
  }

  Stretch slab_at(std::int64_t position) const {
    std::int64_t const whole = elements_from(axis_);
    std::int64_t const before = position / whole * whole;
    std::int64_t const begin = before + (position - before) / slab_size_ * slab_size_;
    return {begin, std::min(begin + slab_size_, before + whole)};
  }

  void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const override {
    // The last slab comes first, so neighbouring reads start on different slabs and do not queue for one they share.
    while (!out.empty()) {
      std::int64_t const end = first + std::ssize(out) / element_bytes();
      Stretch const slab = slab_at(end - 1);
      Stretch const part{std::max(first, slab.begin), end};
      auto const target = out.subspan((part.begin - first) * element_bytes());
      part.size() == slab_size_ ? read_slab(slab, target, holes) : read_part(slab, part, target, holes);
      out = out.first(out.size() - target.size());
    }
  }

  Extent extent_from(std::int64_t first) const override {
    if (!decoded_here_ || !filters_.empty() || !is_one_chunk()) return {};
    Stretch const slab = slab_at(first);
    ChunkIndex::Chunk const chunk = index_->find(coordinates_of(slab.begin));
    if (chunk.address < 0 || chunk.bytes != slab_size_ * element_bytes()) return {};
    return {index_->descriptor(), chunk.address + (first - slab.begin) * element_bytes(), slab.end - first};
  }

  /// Calls `visit` with the place in the chunk, and the places in the slab, of each of the chunk's rows.
  template <class Visit>
  void each_row(std::vector<hsize_t> const& corner, Visit const& visit, std::size_t axis, std::int64_t in_chunk = 0,
                std::int64_t in_slab = 0) const {
    auto const start = static_cast<std::int64_t>(corner[axis]);
    std::int64_t const side = std::min(chunk_[axis], shape()[axis] - start);
    in_chunk *= chunk_[axis];
    in_slab = axis == axis_ ? 0 : in_slab * shape()[axis] + start;
    if (axis + 1 == chunk_.size()) return visit(in_chunk, Stretch{in_slab, in_slab + side});
    for (std::int64_t i = 0; i < side; ++i) each_row(corner, visit, axis + 1, in_chunk + i, in_slab + i);
  }

  /// `out` has room for a whole slab, even where the dataset ends within this one.
  void read_slab(Stretch slab, std::span<std::byte> out, Holes& holes) const {
    std::vector<std::byte> spare(is_one_chunk() || !decoded_here_ ? 0 : chunk_size_ * element_bytes());
    Stretches unwritten_rows;
    auto corner = coordinates_of(slab.begin);
    for (std::size_t moved = chunk_.size(); moved > axis_;) {
      if (!read_chunk(corner, slab, is_one_chunk() ? out : spare)) {
        each_row(corner, [&](std::int64_t /*from*/, Stretch to) { unwritten_rows.push_back(to); }, axis_);
      } else if (!spare.empty()) {
        auto const copy = [&](std::int64_t from, Stretch to) {
          std::copy_n(&spare[from * element_bytes()], to.size() * element_bytes(), &out[to.begin * element_bytes()]);
        };
        each_row(corner, copy, axis_);
      }
      // This steps to the next chunk, as an odometer counts.
      for (moved = chunk_.size() - 1; moved > axis_; corner[moved--] = 0) {
        corner[moved] += chunk_[moved];
        if (corner[moved] < static_cast<hsize_t>(shape()[moved])) break;
      }
    }

    bool const takes_fill_value = !unwritten_rows.empty() && unwritten() == Unwritten::refuse && has_fill_value_;
    if (takes_fill_value || !decoded_here_) read_with_library(slab.begin, out.first(slab.size() * element_bytes()));
    if (takes_fill_value) return;
    for (Stretch const& rows : merged(std::move(unwritten_rows))) {
      fill_unwritten(bytes_of(out, rows, element_bytes()),
                     [&] { return name_of(slab) + " was never written, or is lost"; });
      holes.lost.push_back({slab.begin + rows.begin, slab.begin + rows.end});
    }
  }

  /// Returns false if it was never written.
  bool read_chunk(std::vector<hsize_t> const& corner, Stretch slab, std::span<std::byte> out) const {
    auto const fault = [&](std::string const& cause) { return Error(dataset().where(), name_of(slab) + cause); };
    ChunkIndex::Chunk chunk = index_->find(corner);
    if (chunk.bytes == 0 || !decoded_here_) return chunk.bytes > 0;
    if (filters_.empty() ? chunk.bytes != out.size() : chunk.bytes > codecs::most_encoded(out.size()))
      throw fault(" is damaged: its size is wrong");
    auto const spare = std::make_unique_for_overwrite<std::byte[]>(filters_.empty() ? 0 : chunk.bytes);
    std::span const stored(filters_.empty() ? out.data() : spare.get(), chunk.bytes);
    if (auto const cause = index_->read(corner, chunk, stored)) throw fault(" cannot be read: " + *cause);
    try {
      if (!filters_.empty()) codecs::decode(filters_, chunk.skipped, stored, out);
    } catch (std::runtime_error const& damage) {
      throw fault(std::string(" is damaged: ") + damage.what());
    }
    return true;
  }

  void read_part(Stretch slab, Stretch part, std::span<std::byte> out, Holes& holes) const {
    auto const shared = share(slab, part.size());
    {
      std::scoped_lock const lock(shared->mutex);
      if (shared->bytes.empty()) {
        std::vector<std::byte> bytes(slab_size_ * element_bytes());
        Holes found;
        read_slab(slab, bytes, found);
        shared->bytes = std::move(bytes);
        shared->holes = std::move(found);
      }
    }
    std::copy_n(shared->bytes.begin() + (part.begin - slab.begin) * element_bytes(), out.size(), out.begin());
    holes.add(shared->holes, part, 0);
  }

  std::shared_ptr<SharedSlab> share(Stretch slab, std::int64_t elements) const {
    // A stream takes each element once, so a slab is dropped when all of it is taken. The cap is for other patterns.
    constexpr std::size_t max_shared = 64;
    std::scoped_lock const lock(shared_mutex_);
    if (shared_.size() >= max_shared && !shared_.contains(slab.begin)) shared_.erase(shared_.begin());
    auto& entry = shared_[slab.begin];
    if (!entry) entry = std::make_shared<SharedSlab>();
    auto result = entry;
    result->taken += elements;
    if (result->taken >= slab.size()) shared_.erase(slab.begin);
    return result;
  }

  std::string name_of(Stretch slab) const {
    return fmt::format("the chunk with {} {} to {}", grain() > 1 ? "frames" : "values", slab.begin / grain(),
                       slab.end / grain() - 1);
  }

  std::vector<std::int64_t> chunk_;  // its shape
  std::size_t axis_ = 0;             // along which slabs follow each other
  std::int64_t chunk_size_ = 1;
  std::int64_t slab_size_ = 0;
  std::unique_ptr<ChunkIndex> index_;
  std::vector<codecs::Filter> filters_;
  bool decoded_here_ = false;
  bool has_fill_value_;

  mutable std::mutex shared_mutex_;
  mutable std::map<std::int64_t, std::shared_ptr<SharedSlab>> shared_;
};

}  // namespace

std::unique_ptr<Storage> open_chunked(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation) {
  return std::make_unique<ChunkedStorage>(dataset, delivery, unwritten, creation);
}

}  // namespace thresher::io::hdf5
