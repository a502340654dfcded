#include <thresher/io/frames/find_stack.hpp>
#include <thresher/io/frames/frame_file.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace thresher::io::frames {
namespace {

using hdf5::Node;
using hdf5::Storage;

constexpr std::int64_t max_frames = std::int64_t{1} << 32;

hdf5::Delivery numbers_of(Node const& dataset) {
  if (auto delivery = hdf5::delivery_of(dataset)) return std::move(*delivery);
  throw Error(dataset.where(), fmt::format("holds {} values, but plain numbers are needed", hdf5::type_name(dataset)));
}

/// A number for each frame, or for each frame and port, that stands beside the data.
class SideColumn {
 public:
  SideColumn(Node const& group, std::set<std::string> const& names, std::int64_t frames) {
    for (std::string const& name : group.children()) {
      std::string plain = lowercase(name);
      std::ranges::replace(plain, '_', ' ');
      if (!names.contains(plain)) continue;
      Node const node = group.child(name);
      auto const shape = node.shape();
      if (shape.empty()) continue;
      if (shape.size() > 2 || shape[0] < frames || (shape.size() == 2 && (shape[1] < 1 || shape[1] > 4096))) {
        throw Error(node.where(), fmt::format("does not have a value for each of the {} frames", frames));
      }
      ports_ = shape.size() == 2 ? shape[1] : 1;
      type_ = numbers_of(node).type;
      storage_ = Storage::open(node, numbers_of(node), hdf5::Unwritten::all_ones);
      return;
    }
  }

  bool exists() const { return storage_ != nullptr; }

  /// The least of each frame's values. One that was never written is -1.
  std::vector<std::int64_t> read(std::int64_t first, std::int64_t count) const {
    std::vector<std::byte> stored(count * ports_ * type_.bytes);
    storage_->read(first * ports_, stored);
    std::vector<std::int64_t> least(count, std::numeric_limits<std::int64_t>::max());
    for (std::int64_t i = 0; i < count * ports_; ++i) {
      auto const bytes = std::span(stored).subspan(i * type_.bytes, type_.bytes);
      std::int64_t value = -1;
      if (std::ranges::count(bytes, std::byte{0xFF}) < std::ssize(bytes))
        convert(type_, bytes.data(), std::span(&value, 1));
      least[i / ports_] = std::min(least[i / ports_], value);
    }
    return least;
  }

 private:
  std::unique_ptr<Storage> storage_;
  NumberType type_;
  std::int64_t ports_ = 1;
};

/// SwissFEL names a JUNGFRAU's group JF01T03V01 and the like. NeXus and slsDetector describe the detector.
bool comes_from_jungfrau(Node const& group) {
  std::string said = lowercase(group.name());
  if (said.size() > 2 && said.starts_with("jf") && said[2] >= '0' && said[2] <= '9') return true;
  if (auto const detector = group.try_child("/entry/instrument/detector")) {
    for (char const* const name : {"Detector Type", "detector type", "description", "type"}) {
      if (auto const field = detector->try_child(name)) said += field->text().value_or("");
      if (detector->has_attribute(name)) said += detector->text_attribute(name);
    }
  }
  return lowercase(said).find("jungfrau") != std::string::npos;
}

class Hdf5Frames : public FrameFile {
 public:
  explicit Hdf5Frames(StackPlace place)
      : place_(std::move(place)),
        starts_(survey()),
        numbers_(place_.group, {"frame number", "frame index"}, frames),
        packets_(place_.group, {"packets caught"}, frames),
        good_(place_.group, {"is good frame"}, frames) {
    is_jungfrau = comes_from_jungfrau(place_.group);
    // The files do not say how many packets make a frame.
    constexpr std::int64_t block = 4096;
    for (std::int64_t first = 0; packets_.exists() && first < std::min<std::int64_t>(frames, 1 << 20); first += block) {
      all_packets_ = std::max(all_packets_, std::ranges::max(packets_.read(first, std::min(block, frames - first))));
    }
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    std::span<std::byte const> const all = out;
    for (std::int64_t frame = first; !out.empty();) {
      std::size_t const part = std::ranges::upper_bound(starts_, frame) - starts_.begin() - 1;
      std::int64_t const count = std::min(std::ssize(out) / frame_bytes(), starts_[part + 1] - frame);
      storage_of(part)->read((frame - starts_[part]) * rows * cols, out.first(count * frame_bytes()));
      out = out.subspan(count * frame_bytes());
      frame += count;
    }
    auto const values = [&](SideColumn const& column) {
      return column.exists() ? column.read(first, std::ssize(tags)) : std::vector<std::int64_t>();
    };
    auto const numbers = values(numbers_);
    auto const packets = values(packets_);
    auto const good = values(good_);
    for (std::size_t f = 0; f < tags.size(); ++f) {
      tags[f] = {numbers.empty() ? first + static_cast<std::int64_t>(f) : numbers[f],
                 (!packets.empty() && packets[f] < all_packets_) || (!good.empty() && good[f] == 0)};
      tags[f].lost_packets = tags[f].lost_packets || lacks_a_module(all.subspan(f * frame_bytes()));
    }
  }

 private:
  bool lacks_a_module(std::span<std::byte const> frame) const {
    return std::ranges::any_of(modules_, [&](auto const& box) {
      for (std::int64_t row = 0; row < box.second.row; ++row) {
        std::int64_t const start = hdf5::Placement{{1, rows, cols}, box.first}.element(0, row);
        if (!is_all(frame.subspan(start * type.bytes, box.second.column * type.bytes), 0xFF)) return false;
      }
      return true;
    });
  }

  /// Fills in what the file holds, and returns where each part starts.
  std::vector<std::int64_t> survey() {
    std::vector<std::int64_t> starts{0};
    std::set<std::filesystem::path> distinct{place_.group.physical_file()};
    for (std::string const& name : place_.parts) {
      Node const node = place_.group.child(name);
      auto const storage = Storage::open(node, numbers_of(node), hdf5::Unwritten::all_ones);
      auto const shape = node.shape();
      if (starts.size() == 1) {
        modules_ = storage->modules();
        where = place_.parts.size() == 1 ? node.where() : place_.group.where();
        description =
            storage->describe() + (place_.parts.size() > 1 ? fmt::format(", in {} parts", place_.parts.size()) : "");
        std::tie(rows, cols, type) = std::tuple(shape.at(1), shape.at(2), numbers_of(node).type);
      }
      if (shape != std::vector{shape[0], rows, cols} || numbers_of(node).type != type) {
        throw Error(node.where(), fmt::format("differs from {} in the shape or type of its frames", place_.parts[0]));
      }
      if (shape[0] > max_frames - frames) throw Error(node.where(), "has more than the limit of 2^32 frames");
      starts.push_back(frames += shape[0]);
      for (auto& file : storage->files()) distinct.insert(std::move(file));
    }
    files.assign(distinct.begin(), distinct.end());
    return starts;
  }

  /// Few parts stay open, as there may be more than a process can hold.
  std::shared_ptr<Storage const> storage_of(std::size_t part) const {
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

  StackPlace place_;
  std::vector<std::pair<hdf5::Triple, hdf5::Triple>> modules_;
  std::vector<std::int64_t> starts_;
  SideColumn numbers_;
  SideColumn packets_;
  SideColumn good_;
  std::int64_t all_packets_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::shared_ptr<Storage const>> open_;
};

}  // namespace

std::unique_ptr<FrameFile> open_hdf5_frames(InputName const& input, bool darks) {
  return std::make_unique<Hdf5Frames>(find_stack(input, darks));
}

}  // namespace thresher::io::frames
