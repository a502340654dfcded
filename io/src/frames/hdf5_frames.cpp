// This puts the frames of an HDF5 file together with the headers that stand beside them, and joins its ports by number.

#include "frames/hdf5_headers.hpp"
#include "frames/hdf5_stack.hpp"
#include "frames/join.hpp"

#include <cstring>
#include <set>

namespace thresher::io::frames {
namespace {

/// Holds what the side columns say about one port's part of one frame. A member is empty if its column does not exist.
struct PortHeader {
  std::optional<std::int64_t> number;
  std::optional<Packets> packets;
  bool is_written = true;
  bool is_good = true;
};

/// A port that stored fewer frames than the others may leave the rest of its column of numbers at 0.
bool is_blank_number(std::int64_t number, std::int64_t place) { return number == 0 && place > 0; }

PortArea in_sending_order(Stretches const& area) {
  PortArea pieces;
  std::int64_t sent = 0;
  for (Stretch const& next : area) pieces.push_back({std::exchange(sent, sent + next.size()), next});
  return pieces;
}

/// Gives the frames of an HDF5 file, with what its headers say about their losses.
class Hdf5Frames : public FrameSource {
 public:
  explicit Hdf5Frames(StackPlace place)
      : stack_(std::move(place), *this),
        numbers_(stack_.group(), {"frame number", "frame index"}, stack_.frames()),
        packets_(stack_.group(), {"packets caught"}, stack_.frames()),
        masks_(stack_.group(), {"packets caught bit mask"}, 0, sizeof(Packets::mask)),
        good_(stack_.group(), {"is good frame"}, stack_.frames()),
        ports_(std::max({numbers_.ports(), packets_.ports(), good_.ports()})),
        check_({}) {
    check_size();
    frames = stack_.frames();
    DetectorNotes notes = notes_on_detector(stack_.group(), *this);
    detector = notes.readout.detector;
    is_scrambled = notes.is_scrambled;
    receiver_roi = notes.receiver_roi;
    all_ones_are_absent = all_ones_are_absent || detector == Detector::jungfrau || detector == Detector::moench;
    place_ports();
    notes.readout.sample_bytes = static_cast<std::int64_t>(type.bytes);
    if (are_placed_ && !is_scrambled)
      notes.readout.port_samples = areas_[0].back().sent + areas_[0].back().in_frame.size();
    check_ = PacketCheck(notes.readout);
    for (std::int64_t f = 0; packets_.exists() && f < frames; f += frames / PacketCheck::sampled_frames + 1) {
      for (PortHeader const& header : headers(f, 1)) {
        if (header.packets) check_.observe(*header.packets);
        has_counts_ = has_counts_ || (header.packets && header.packets->caught > 0);
      }
    }
    join_ = join_by_number().value_or(Join::by_place(std::vector(ports_, frames)));
    frames = join_.frames();
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    for (Join::Group const& group : join_.groups_in(first, std::ssize(tags))) {
      Stretch const own{group.first - first, group.first - first + group.count};
      read_group(group, bytes_of(out, own, frame_bytes()), tags.subspan(own.begin, group.count));
    }
  }

  bool read_packed(std::int64_t first, BlockPacker& packer, std::span<std::int64_t> numbers) const override {
    std::int64_t const count = std::ssize(numbers);
    if (ports_ != 1 || !stack_.pack(first, count, packer)) return false;
    auto const all = headers(first, count);
    for (std::int64_t f = 0; f < count; ++f) numbers[f] = all[f].number.value_or(first + f);
    return std::ranges::all_of(all, [&](PortHeader const& header) {
      return header.is_written && header.is_good && (!header.packets || check_.is_whole(*header.packets));
    });
  }

 private:
  /// Returns the headers of those stored frames, port by port.
  std::vector<PortHeader> headers(std::int64_t first, std::int64_t count) const {
    auto const numbers = numbers_.numbers(first, count);
    auto const packets = packets_.numbers(first, count);
    auto const masks = masks_.bytes(first, count);
    auto const good = good_.numbers(first, count);
    std::vector<PortHeader> all(count * ports_);
    for (std::int64_t i = 0; i < count * ports_; ++i) {
      auto const at = [&](SideColumn const& column) {
        return i / ports_ * column.ports() + i % ports_ % column.ports();
      };
      PortHeader& header = all[i];
      header.is_written = (numbers.empty() || numbers[at(numbers_)] != -1) &&
                          (packets.empty() || packets[at(packets_)] >= (has_counts_ ? 1 : 0));
      if (numbers_.ports() > 1 && is_blank_number(numbers[at(numbers_)], first + i / ports_)) {
        auto const of_frame = std::span(numbers).subspan(i / ports_ * numbers_.ports(), numbers_.ports());
        header.is_written = header.is_written && std::ranges::max(of_frame) == 0;
      }
      header.is_good = good.empty() || good[at(good_)] > 0;
      if (!header.is_written) continue;
      if (!numbers.empty()) header.number = numbers[at(numbers_)];
      if (packets.empty()) continue;
      Packets& caught = header.packets.emplace(Packets{packets[at(packets_)]});
      if (masks.empty()) continue;
      auto const mask = bytes_of(std::span(masks), {at(masks_), at(masks_) + 1}, sizeof(Packets::mask));
      std::memcpy(caught.mask.data(), mask.data(), mask.size());
    }
    return all;
  }

  /// A port is the module that has the same source file as its column of numbers, or else the one in the same place
  /// among the mappings. Where there are not as many modules as ports, each port stands for the whole frame.
  void place_ports() {
    auto const& modules = stack_.modules();
    are_placed_ = std::max<std::int64_t>(std::ssize(modules), 1) == ports_;
    areas_.assign(ports_, in_sending_order({{0, rows * cols}}));
    if (!are_placed_ || modules.empty()) return;
    for (std::int64_t p = 0; p < ports_; ++p) areas_[p] = in_sending_order(modules[p].area);

    std::vector<PortArea> by_file(ports_);
    std::set<hdf5::Module const*> matched;
    for (hdf5::Module const& column : (numbers_.exists() ? numbers_ : packets_).modules()) {
      auto const module = std::ranges::find(modules, column.first_file, &hdf5::Module::first_file);
      if (module == modules.end() || !by_file.at(column.area.front().begin).empty()) return;
      by_file[column.area.front().begin] = in_sending_order(module->area);
      matched.insert(&*module);
    }
    if (std::ssize(matched) == ports_) areas_ = std::move(by_file);
  }

  /// Returns nothing if the ports are in step as they are stored, or cannot be brought into step.
  std::optional<Join> join_by_number() const {
    if (numbers_.ports() == 1 || !are_placed_) return std::nullopt;
    constexpr std::int64_t block = 4096;
    constexpr std::int64_t max_number = std::int64_t{1} << 62;
    std::vector<std::vector<NumberRun>> runs(ports_);
    bool are_in_step = true;
    for (std::int64_t first = 0; first < frames; first += block) {
      std::int64_t const count = std::min(block, frames - first);
      auto const numbers = numbers_.numbers(first, count);
      // Only ports that disagree are worth the time to read the other columns.
      std::vector<PortHeader> all;
      for (std::int64_t i = 0; i < std::ssize(numbers) && all.empty(); ++i) {
        if (numbers[i] != numbers[i / numbers_.ports() * numbers_.ports()]) all = headers(first, count);
      }
      for (std::int64_t f = 0; f < count; ++f) {
        std::optional<std::int64_t> before;
        for (std::int64_t p = 0; p < ports_; ++p) {
          auto const number = all.empty() ? numbers[f * numbers_.ports()] : all[f * ports_ + p].number.value_or(-1);
          if (number < 0 || number > max_number || is_blank_number(number, first + f)) continue;
          are_in_step = are_in_step && before.value_or(number) == number;
          before = number;
          append(runs[p], {number, first + f, 1});
        }
      }
    }
    return are_in_step ? std::nullopt : Join::by_number(std::move(runs));
  }

  /// Reads the stored frames once for each place at which some of the ports have the group's frames.
  void read_group(Join::Group const& group, std::span<std::byte> out, std::span<FrameTag> tags) const {
    std::vector<SameNumber> numbers;
    numbers.reserve(group.count);
    for (std::int64_t f = 0; f < group.count; ++f) numbers.emplace_back(where, group.first + f);
    std::set<std::int64_t> const places(group.places.begin(), group.places.end());
    for (std::int64_t const place : places) {
      std::vector<std::int64_t> ports;
      for (std::int64_t p = 0; p < ports_; ++p) {
        if (group.places[p] == place) ports.push_back(p);
      }
      if (place >= 0) places.size() == 1 ? stack_.read(place, out, tags) : read_ports(place, ports, out, tags);
      auto const all =
          place < 0 ? std::vector(group.count * ports_, PortHeader{{}, {}, false}) : headers(place, group.count);
      for (std::int64_t f = 0; f < group.count; ++f) {
        for (std::int64_t const p : ports) {
          PortHeader const& header = all[f * ports_ + p];
          if (header.number) numbers[f].add(p, *header.number);
          if (!header.is_written && are_placed_) lose(areas_[p], tags[f]);
          if (header.packets)
            check_.judge(*header.packets, areas_[p], bytes_of(out, {f, f + 1}, frame_bytes()), tags[f]);
          tags[f].is_flagged = tags[f].is_flagged || !header.is_good || (!header.is_written && !are_placed_);
        }
      }
    }
    for (std::int64_t f = 0; f < group.count; ++f) tags[f].number = numbers[f].number().value_or(group.first + f);
  }

  /// Takes only the samples of `ports` from the stored frames at `place`.
  void read_ports(std::int64_t place, std::vector<std::int64_t> const& ports, std::span<std::byte> out,
                  std::span<FrameTag> tags) const {
    std::vector<std::byte> stored(out.size());
    std::vector<FrameTag> theirs(tags.size());
    stack_.read(place, stored, theirs);
    for (std::int64_t f = 0; f < std::ssize(tags); ++f) {
      Stretches const lost = merged(std::move(theirs[f].lost));
      tags[f].unread.insert(tags[f].unread.end(), theirs[f].unread.begin(), theirs[f].unread.end());
      for (std::int64_t const p : ports) {
        for (PortPiece const& piece : areas_[p]) {
          Stretch const samples{f * rows * cols + piece.in_frame.begin, f * rows * cols + piece.in_frame.end};
          std::ranges::copy(bytes_of(std::span(stored), samples, type.bytes),
                            bytes_of(out, samples, type.bytes).data());
          add_within(lost, piece.in_frame, 0, tags[f].lost);
        }
      }
    }
  }

  Hdf5Stack stack_;
  SideColumn numbers_;
  SideColumn packets_;
  SideColumn masks_;
  SideColumn good_;
  std::int64_t ports_;
  std::vector<PortArea> areas_;
  bool are_placed_ = false;
  bool has_counts_ = false;  // Some writers leave the packets' count at 0.
  PacketCheck check_;
  Join join_;
};

}  // namespace

std::unique_ptr<FrameSource> open_hdf5_frames(InputName const& input, bool darks) {
  auto file = std::make_unique<Hdf5Frames>(find_stack(input, darks));
  file->files.push_back(input.file);
  return file;
}

}  // namespace thresher::io::frames
