#include "frames/raw_port.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

namespace thresher::io::frames {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(RawHeader) == 112);

/// A higher number is from a header that was never written.
constexpr std::uint64_t max_frame_number = std::uint64_t{1} << 62;

/// Adds the runs of the frames from `first` to `last` - 1. Each is a place, and the number there.
bool bisect(RawPort::Cursor& cursor, NumberRun first, NumberRun last, std::vector<NumberRun>& runs) {
  std::int64_t const count = last.place - first.place;
  if (last.number - first.number < count) return false;
  if (count <= 1 || last.number - first.number == count) {
    append(runs, {first.number, first.place, count});
    return true;
  }
  std::int64_t const place = first.place + count / 2;
  RawHeader const header = cursor.header(place);
  NumberRun const middle{header.number(), place, 1};
  return header.frame_number < max_frame_number && bisect(cursor, first, middle, runs) &&
         bisect(cursor, middle, last, runs);
}

}  // namespace

std::int64_t RawHeader::bytes(RawMaster const& master) {
  return master.has_packet_masks ? sizeof(RawHeader) : offsetof(RawHeader, packet_mask);
}

RawHeader RawHeader::read(RawMaster const& master, InputFile const& file, std::int64_t position) {
  RawHeader header{};
  file.read(position, std::as_writable_bytes(std::span(&header, 1)).first(bytes(master)));
  return header;
}

std::int64_t RawPort::Cursor::seek(std::int64_t place) {
  std::size_t const part = std::ranges::upper_bound(port_.starts_, place) - port_.starts_.begin() - 1;
  if (!file_ || part != part_) file_.emplace(port_.files_.at(part_ = part));
  return (place - port_.starts_[part]) * port_.record_bytes_;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): `seek` opens the file.
RawHeader RawPort::Cursor::header(std::int64_t place) {
  std::int64_t const position = seek(place);
  return RawHeader::read(port_.master_, *file_, position);
}

void RawPort::Cursor::read(std::int64_t place, std::span<std::byte> frame) {
  std::int64_t const position = seek(place) + RawHeader::bytes(port_.master_);
  auto const target = [&](PortPiece const& piece) {
    return bytes_of(frame, piece.in_frame, port_.master_.readout.sample_bytes);
  };
  if (port_.area_.size() == 1) return file_->read(position, target(port_.area_.front()));
  spare_.resize(port_.data_bytes_);
  file_->read(position, spare_);
  std::byte const* next = spare_.data();
  for (PortPiece const& piece : port_.area_) {
    std::copy_n(next, target(piece).size(), target(piece).data());
    next += target(piece).size();
  }
}
// NOLINTEND(bugprone-unchecked-optional-access)

RawPort::RawPort(RawMaster const& master, std::int64_t number, PortParts const& parts, PortArea area)
    : master_(master), number_(number), area_(std::move(area)), record_bytes_(RawHeader::bytes(master)) {
  for (PortPiece const& piece : area_) data_bytes_ += piece.in_frame.size() * master.readout.sample_bytes;
  record_bytes_ += data_bytes_;
  for (auto const& [named, path] : parts) {
    // An earlier and longer acquisition of the same name leaves its later parts behind. The master counts the first
    // port's frames, so another port may have a further part of its own, but not one that the first has too.
    bool const has_all = master.frames > 0 && std::ssize(files_) * master.frames_per_part >= master.frames;
    if (has_all &&
        (!ends_with_a_full_part() || named != std::ssize(files_) || std::filesystem::exists(master.part(0, named)))) {
      break;
    }
    require_no_gap(named, path);
    add_part(path);
  }
}

bool RawPort::ends_with_a_full_part() const {
  return !files_.empty() && master_.frames_per_part > 0 &&
         frames() - starts_[starts_.size() - 2] == master_.frames_per_part;
}

void RawPort::add_part(std::filesystem::path const& path) {
  if (!files_.empty() && master_.frames_per_part > 0 && !ends_with_a_full_part()) {
    throw Error(files_.back(), fmt::format("is cut short: it has {} frames, but a part before the last has {}",
                                           frames() - starts_[starts_.size() - 2], master_.frames_per_part));
  }
  std::int64_t const bytes = InputFile(path).size();
  std::int64_t const count = bytes / record_bytes_;
  if (bytes % record_bytes_ != 0) {
    throw Error(path,
                fmt::format("is cut short: its {} bytes are no whole number of frames of {}", bytes, record_bytes_));
  }
  if (master_.frames_per_part > 0 && count > master_.frames_per_part) {
    throw Error(path,
                fmt::format("is too long: it has {} frames, but the master allows {}", count, master_.frames_per_part));
  }
  files_.push_back(path);
  starts_.push_back(frames() + count);
}

void RawPort::require_no_gap(std::int64_t named, std::filesystem::path const& next) const {
  if (named == std::ssize(files_)) return;
  // Before release 5, a part was named after its first frame, in twelve digits.
  if (files_.empty() || next.filename().string().find(fmt::format("_f{:012}_", named)) == std::string::npos)
    throw Error(master_.part(number_, std::ssize(files_)), "cannot be opened: it is missing");
  if (frames() == 0 || InputFile(next).size() < record_bytes_) return;
  std::uint64_t const jump =
      RawHeader::read(master_, InputFile(next), 0).frame_number - Cursor(*this).header(frames() - 1).frame_number;
  if (jump < max_frame_number && std::cmp_greater(jump, starts_[1]))
    throw Error(next, "does not go on from " + files_.back().filename().string() + "; a part between them is missing");
}

void RawPort::show_some_frames(PacketCheck& check) const {
  Cursor cursor(*this);
  for (std::int64_t place = 0; place < frames(); place += frames() / PacketCheck::sampled_frames + 1)
    check.observe(cursor.header(place).packets());
}

std::optional<std::vector<NumberRun>> RawPort::number_runs() const {
  std::vector<NumberRun> runs;
  if (frames() == 0) return runs;
  Cursor cursor(*this);
  RawHeader const first = cursor.header(0);
  RawHeader const last = cursor.header(frames() - 1);
  if (std::max(first.frame_number, last.frame_number) >= max_frame_number) return std::nullopt;
  NumberRun const end{last.number(), frames() - 1, 1};
  if (!bisect(cursor, {first.number(), 0, 1}, end, runs)) return std::nullopt;
  append(runs, end);
  return runs;
}

}  // namespace thresher::io::frames
