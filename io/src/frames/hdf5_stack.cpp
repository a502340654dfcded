#include "frames/hdf5_stack.hpp"

#include <fmt/format.h>

#include <set>

namespace thresher::io::frames {

using hdf5::Node;
using hdf5::Storage;

Hdf5Stack::Hdf5Stack(StackPlace place, FrameSource& file) : place_(std::move(place)), file_(file) {
  constexpr std::int64_t max_frames = std::int64_t{1} << 32;
  std::set<std::filesystem::path> distinct{place_.group.physical_file()};
  for (std::string const& name : place_.parts) {
    Node const node = place_.group.child(name);
    auto const storage = Storage::open(node, numbers_of(node), hdf5::Unwritten::all_ones);
    auto const shape = stack_shape(node);
    if (starts_.size() == 1) {
      modules_ = storage->modules();
      file.where = place_.parts.size() == 1 ? node.where() : place_.group.where();
      file.description =
          storage->describe() + (place_.parts.size() > 1 ? fmt::format(", in {} parts", place_.parts.size()) : "");
      std::tie(file.rows, file.cols, file.type) = std::tuple(shape.at(1), shape.at(2), numbers_of(node).type);
    }
    if (shape != std::vector{shape.at(0), file.rows, file.cols} || numbers_of(node).type != file.type) {
      throw Error(node.where(), fmt::format("differs from {} in the shape or type of its frames", place_.parts[0]));
    }
    if (shape[0] > max_frames - frames()) throw Error(node.where(), "has more than the limit of 2^32 frames");
    starts_.push_back(frames() + shape[0]);
    Stretches gaps = storage->gaps();
    gaps.insert(gaps.end(), file.gaps.begin(), file.gaps.end());
    file.gaps = merged(std::move(gaps));
    file.all_ones_are_absent = file.all_ones_are_absent || storage->has_gaps_in_sources();
    for (auto& source : storage->files()) distinct.insert(std::move(source));
  }
  file.files.assign(distinct.begin(), distinct.end());
}

void Hdf5Stack::read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const {
  std::int64_t const samples = file_.rows * file_.cols;
  for (std::int64_t done = 0; done < std::ssize(tags);) {
    std::size_t const part = std::ranges::upper_bound(starts_, first + done) - starts_.begin() - 1;
    std::int64_t const count = std::min(std::ssize(tags) - done, starts_[part + 1] - first - done);
    std::int64_t begin = (first + done - starts_[part]) * samples;
    hdf5::Holes const holes =
        storage_of(part)->read_with_holes(begin, bytes_of(out, {done, done + count}, file_.frame_bytes()));
    for (std::int64_t const end = done + count; done < end; ++done, begin += samples) {
      add_within(holes.lost, {begin, begin + samples}, -begin, tags[done].lost);
      add_within(holes.gaps, {begin, begin + samples}, -begin, tags[done].unread);
      if (modules_.size() > 1) note_blank_modules(bytes_of(out, {done, done + 1}, file_.frame_bytes()), tags[done]);
    }
  }
}

bool Hdf5Stack::pack(std::int64_t first, std::int64_t count, BlockPacker& packer) const {
  if (modules_.size() > 1) return false;
  std::int64_t const samples = file_.rows * file_.cols;
  for (std::int64_t const end = first + count; first < end;) {
    std::size_t const part = std::ranges::upper_bound(starts_, first) - starts_.begin() - 1;
    Stretch const own{first - starts_[part], std::min(end, starts_[part + 1]) - starts_[part]};
    if (!storage_of(part)->pack({own.begin * samples, own.end * samples}, samples, packer)) return false;
    first += own.size();
  }
  return true;
}

/// HDF5 does not record what was written within a chunk or a contiguous dataset. A module that stopped early then has
/// every bit set, or it is all 0 beside modules that are mostly not.
void Hdf5Stack::note_blank_modules(std::span<std::byte const> frame, FrameTag& tag) const {
  constexpr std::int64_t least_samples = 8;  // Fewer may have such values by chance.
  auto const holds_only = [&](hdf5::Module const& module, int byte) {
    return std::ranges::all_of(module.area,
                               [&](Stretch row) { return is_all(bytes_of(frame, row, file_.type.bytes), byte); });
  };
  auto const is_dense = [&](hdf5::Module const& module) {
    std::int64_t const most_zeros = size_of(module.area) / 16;
    std::int64_t zeros = 0;
    for (Stretch const& row : module.area) {
      for (std::int64_t i = row.begin; i < row.end; ++i)
        zeros += is_all(bytes_of(frame, {i, i + 1}, file_.type.bytes), 0);
      if (zeros > most_zeros) return false;
    }
    return !holds_only(module, 0xFF);
  };
  std::optional<bool> any_is_dense;
  for (hdf5::Module const& module : modules_) {
    bool const is_zero = holds_only(module, 0);
    if (is_zero && !any_is_dense) any_is_dense = std::ranges::any_of(modules_, is_dense);
    if ((is_zero ? any_is_dense == true : holds_only(module, 0xFF)) && size_of(module.area) >= least_samples)
      tag.lost.insert(tag.lost.end(), module.area.begin(), module.area.end());
  }
}

/// Few parts stay open, as there may be more than a process can hold.
std::shared_ptr<Storage const> Hdf5Stack::storage_of(std::size_t part) const {
  constexpr std::size_t max_open = 40;
  std::scoped_lock const lock(mutex_);
  if (open_.size() == max_open && !open_.contains(part)) open_.erase(open_.begin());
  auto& storage = open_[part];
  if (!storage) {
    Node const node = place_.group.child(place_.parts[part]);
    storage = Storage::open(node, numbers_of(node), hdf5::Unwritten::all_ones);
  }
  return storage;
}

}  // namespace thresher::io::frames
