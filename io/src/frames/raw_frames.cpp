// This puts the frames of an slsDetector acquisition together from the raw files of its ports.

#include "frames/raw_port.hpp"

#include <fmt/format.h>

namespace thresher::io::frames {
namespace {

/// A slot is a port's place in the detector, counted in ports.
struct Slot {
  std::int64_t row;
  std::int64_t column;

  auto operator<=>(Slot const&) const = default;
};

/// Gives the frames of slsDetector's raw files, with what their headers say about their losses.
class SlsRawFrames : public FrameSource {
 public:
  explicit SlsRawFrames(std::filesystem::path const& path) : master_(RawMaster::read(path)), check_(master_.readout) {
    where = path;
    files.push_back(path);
    type = {NumberType::Kind::unsigned_integer, static_cast<std::size_t>(master_.readout.sample_bytes)};
    detector = master_.readout.detector;
    is_scrambled = master_.is_scrambled;
    receiver_roi = master_.receiver_roi;
    all_ones_are_absent = detector != Detector::eiger;
    flips_rows = detector == Detector::eiger;
    find_ports();
    join_ports();
    for (RawPort const& port : ports_) {
      port.show_some_frames(check_);
      files.insert(files.end(), port.files().begin(), port.files().end());
    }
    description = fmt::format("slsDetector raw files of {} port{}", ports_.size(), ports_.size() == 1 ? "" : "s");
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    std::vector<SameNumber> numbers;
    numbers.reserve(tags.size());
    for (std::int64_t f = 0; f < std::ssize(tags); ++f) numbers.emplace_back(where, first + f);
    auto const groups = join_.groups_in(first, std::ssize(tags));
    for (std::size_t p = 0; p < ports_.size(); ++p) {
      RawPort::Cursor cursor(ports_[p]);
      for (Join::Group const& group : groups) {
        for (std::int64_t i = 0, f = group.first - first; i < group.count; ++i, ++f) {
          if (group.places[p] < 0) {
            lose(ports_[p].area(), tags[f]);
            continue;
          }
          auto const frame = out.subspan(f * frame_bytes(), frame_bytes());
          RawHeader const header = cursor.header(group.places[p] + i);
          numbers[f].add(ports_[p].number(), header.number());
          tags[f].number = header.number();
          cursor.read(group.places[p] + i, frame);
          check_.judge(header.packets(), ports_[p].area(), frame, tags[f]);
        }
      }
    }
    for (FrameTag& tag : tags) lose(silent_, tag);
  }

 private:
  /// Places each port by its first header. A port outside the receiver's ROI writes no file, and one that caught
  /// nothing an empty file.
  void find_ports() {
    auto parts = list_port_files(master_.prefix, "_" + master_.index + ".raw");
    bool const states_geometry = master_.ports_across > 0;
    if (states_geometry) parts.erase(parts.lower_bound(master_.ports_across * master_.ports_down), parts.end());
    std::map<Slot, std::int64_t> taken;
    std::int64_t empty = 0;
    for (auto const& [port, own] : parts) {
      if (own.begin()->first != 0) throw Error(master_.part(port, 0), "is missing");
      InputFile const file(own.begin()->second);
      if (file.size() == 0) files.push_back(own.begin()->second);
      empty += file.size() == 0 ? 1 : 0;
      if (file.size() == 0) continue;
      bool const is_alone = (states_geometry ? master_.ports_across * master_.ports_down : std::ssize(parts)) == 1;
      RawHeader const header = is_alone ? RawHeader{} : RawHeader::read(master_, file, 0);
      auto const limit = [&](std::int64_t stated) { return states_geometry ? stated : RawMaster::max_ports_a_side; };
      if (header.column >= limit(master_.ports_across) || header.row >= limit(master_.ports_down) ||
          !taken.emplace(Slot{header.row, header.column}, port).second) {
        throw Error(own.begin()->second,
                    fmt::format("is at row {} and column {}, which is taken or outside the geometry", header.row,
                                header.column));
      }
    }
    measure_detector(taken);

    std::int64_t absent = 0;
    while (parts.contains(absent)) ++absent;
    if (!states_geometry && absent < std::ssize(parts)) throw Error(master_.part(absent, 0), "is missing");
    for (std::int64_t i = 0; i < master_.ports_across * master_.ports_down; ++i) {
      Slot const slot{i % master_.ports_down, i / master_.ports_down};
      PortArea area = area_of(slot);
      if (auto const port = taken.find(slot); port != taken.end() && !area.empty()) {
        ports_.emplace_back(master_, port->second, parts.at(port->second), std::move(area));
      } else if (!area.empty()) {
        // With an ROI, the ports before this one may rightly have no file.
        if (--empty < 0) throw Error(master_.part(receiver_roi && !parts.contains(i) ? i : absent, 0), "is missing");
        silent_.insert(silent_.end(), area.begin(), area.end());
      }
    }
  }

  void measure_detector(std::map<Slot, std::int64_t> const& taken) {
    if (master_.ports_across == 0) {
      master_.ports_across = master_.ports_down = 1;
      for (auto const& [slot, port] : taken) {
        master_.ports_across = std::max(master_.ports_across, slot.column + 1);
        master_.ports_down = std::max(master_.ports_down, slot.row + 1);
      }
    }
    kept_ = receiver_roi.value_or(
        Rectangle{0, master_.ports_across * master_.port_cols, 0, master_.ports_down * master_.port_rows});
    rows = kept_.rows();
    cols = kept_.cols();
    check_size();
  }

  /// The area is empty for a port outside the receiver's ROI.
  PortArea area_of(Slot slot) const {
    std::int64_t const left = slot.column * master_.port_cols;
    std::int64_t const top = slot.row * master_.port_rows;
    Rectangle const own{std::max(left, kept_.x0), std::min(left + master_.port_cols, kept_.x1), std::max(top, kept_.y0),
                        std::min(top + master_.port_rows, kept_.y1)};
    // EIGER's half modules face each other, so those in even rows send their last row first.
    bool const is_flipped = flips_rows && slot.row % 2 == 0;
    PortArea area;
    for (std::int64_t y = own.y0; y < own.y1 && own.cols() > 0; ++y) {
      std::int64_t const sent = (y - top) * master_.port_cols + own.x0 - left;
      std::int64_t const begin = ((is_flipped ? own.y0 + own.y1 - 1 - y : y) - kept_.y0) * cols + own.x0 - kept_.x0;
      if (area.empty() || area.back().in_frame.end != begin || area.back().sent + area.back().in_frame.size() != sent)
        area.push_back({sent, {begin, begin}});
      area.back().in_frame.end += own.cols();
    }
    return area;
  }

  void join_ports() {
    std::vector<std::int64_t> counts;
    std::vector<std::vector<NumberRun>> runs;
    for (RawPort const& port : ports_) {
      counts.push_back(port.frames());
      if (auto own = ports_.size() > 1 ? port.number_runs() : std::nullopt) runs.push_back(std::move(*own));
    }
    auto const by_number = runs.size() == ports_.size() ? Join::by_number(std::move(runs)) : std::nullopt;
    join_ = by_number ? *by_number : Join::by_place(counts);
    frames = join_.frames();

    // A port that drops nothing until a file is full, and then all the rest, has more likely lost its next file.
    for (std::size_t p = 0; p < ports_.size(); ++p) {
      std::int64_t const own = ports_[p].frames();
      if (ports_[p].ends_with_a_full_part() &&
          (master_.frames > frames || (frames > own + 1 && join_.groups_in(own - 1, 1).front().places[p] == own - 1))) {
        throw Error(master_.part(ports_[p].number(), std::ssize(ports_[p].files())), "cannot be opened: it is missing");
      }
    }
    bool const is_short = master_.frames > frames;
    if (is_short || (master_.frames > 0 && master_.frames < std::ranges::min(counts))) {
      throw Error(files.size() > 1 || ports_.empty() ? files.back() : ports_.front().files().back(),
                  fmt::format("is {}: the raw files have {} frames, but the master says {}",
                              is_short ? "cut short" : "too long", frames, master_.frames));
    }
  }

  RawMaster master_;
  PacketCheck check_;
  Rectangle kept_;
  std::vector<RawPort> ports_;
  PortArea silent_;  // of the ports that caught nothing
  Join join_;
};

}  // namespace

std::unique_ptr<FrameSource> open_raw_frames(std::filesystem::path const& master) {
  return std::make_unique<SlsRawFrames>(master);
}

}  // namespace thresher::io::frames
