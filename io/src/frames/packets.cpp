#include "frames/packets.hpp"

#include <thresher/core/letter_case.hpp>

#include <bit>

namespace thresher::io::frames {
namespace {

constexpr std::int64_t mask_bits = 8 * sizeof(Packets::mask);
/// A higher count is a header that was never written.
constexpr std::int64_t max_packets = 1 << 20;

/// Says how a detector divides a module among ports and packets.
struct Design {
  Detector detector;
  std::string_view name;
  std::int64_t type;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t packet_bytes;  // with a 10 Gb/s link
};

/// A module sends to one port or, in halves, to two. EIGER's is the half module, which always uses two.
constexpr std::array<Design, 3> designs{{{Detector::eiger, "eiger", 1, 256, 1024, 4096},
                                         {Detector::jungfrau, "jungfrau", 3, 512, 1024, 8192},
                                         {Detector::moench, "moench", 5, 400, 400, 6400}}};

bool has_arrived(Packets const& packets, std::int64_t packet) {
  return (packets.mask[packet / 8] >> packet % 8 & 1) != 0;
}

std::int64_t bits_in(Packets const& packets) {
  std::int64_t count = 0;
  for (std::uint8_t const byte : packets.mask) count += std::popcount(byte);
  return count;
}

/// Returns the samples of `area` that have every bit set.
Stretches padding_in(PortArea const& area, std::span<std::byte const> frame, std::int64_t sample_bytes) {
  Stretches padding;
  for (PortPiece const& piece : area) {
    for (std::int64_t i = piece.in_frame.begin; i < piece.in_frame.end; ++i) {
      if (!is_all(bytes_of(frame, {i, i + 1}, sample_bytes), 0xFF)) continue;
      if (padding.empty() || padding.back().end != i) padding.push_back({i, i});
      ++padding.back().end;
    }
  }
  return padding;
}

}  // namespace

Detector detector_named(std::string_view text) {
  std::string const plain = lowercase(text);
  auto const* const found =
      std::ranges::find_if(designs, [&](Design const& design) { return plain.find(design.name) != std::string::npos; });
  return found == designs.end() ? Detector::other : found->detector;
}

Detector detector_numbered(std::int64_t type) {
  auto const* const found = std::ranges::find(designs, type, &Design::type);
  return found == designs.end() ? Detector::other : found->detector;
}

void lose(PortArea const& area, FrameTag& tag) {
  for (PortPiece const& piece : area) tag.lost.push_back(piece.in_frame);
}

PacketCheck::PacketCheck(Readout const& readout) : readout_(readout) {
  auto const* const design = std::ranges::find(designs, readout.detector, &Design::detector);
  if (design == designs.end()) return;
  module_rows_ = design->rows;
  bool const is_eiger = readout.detector == Detector::eiger;
  std::int64_t const samples = design->rows * design->cols;
  if (readout.port_samples != samples && 2 * readout.port_samples != samples) return;
  if (is_eiger ? !readout.ten_gigabit : readout.sample_bytes != 2) return;
  std::int64_t const packet_bytes = is_eiger && readout.ten_gigabit == false ? 1024 : design->packet_bytes;
  std::int64_t const packets = readout.port_samples * readout.sample_bytes / packet_bytes;
  by_design_ = packets <= mask_bits ? packets : 0;
}

void PacketCheck::observe(Packets const& packets) {
  if (packets.caught > max_packets) return;
  most_caught_ = std::max(most_caught_, packets.caught);
  // A mask that disagrees with the count is not a receiver's.
  if (bits_in(packets) != packets.caught) return;
  for (std::int64_t packet = mask_end_; packet < mask_bits; ++packet) {
    if (has_arrived(packets, packet)) mask_end_ = packet + 1;
  }
}

std::int64_t PacketCheck::packets_due() const {
  bool const is_partial = readout_.rows > 0 && readout_.rows < module_rows_;
  if (all_packets() > 0) return is_partial ? all_packets() * readout_.rows / module_rows_ : all_packets();
  return is_partial ? most_caught_ : std::max(most_caught_, mask_end_);
}

bool PacketCheck::has_usable_mask(Packets const& packets) const {
  return mask_end_ > 0 && packets.caught < mask_bits && bits_in(packets) <= packets.caught;
}

/// A packet that comes twice is counted twice, but has one bit.
std::int64_t PacketCheck::distinct(Packets const& packets) const {
  return packets.caught > max_packets ? 0 : has_usable_mask(packets) ? bits_in(packets) : packets.caught;
}

bool PacketCheck::is_whole(Packets const& packets) const {
  return distinct(packets) >= std::max({all_packets(), packets_due(), most_caught_});
}

void PacketCheck::judge(Packets const& packets, PortArea const& area, std::span<std::byte const> frame,
                        FrameTag& tag) const {
  if (is_whole(packets)) return;
  bool const has_mask = has_usable_mask(packets);
  std::int64_t const caught = distinct(packets);

  if (has_mask && all_packets() > 0) {
    std::int64_t const samples = readout_.port_samples / all_packets();
    Stretches missing;
    for (std::int64_t packet = 0; packet < all_packets(); ++packet) {
      if (!has_arrived(packets, packet)) missing.push_back({packet * samples, (packet + 1) * samples});
    }
    missing = merged(std::move(missing));
    for (PortPiece const& piece : area) {
      add_within(missing, {piece.sent, piece.sent + piece.in_frame.size()}, piece.in_frame.begin - piece.sent,
                 caught < packets_due() ? tag.lost : tag.unread);
    }
    return;
  }

  // Without a mask that can be placed, only the padding shows where the packets belong.
  Stretches const padding = padding_in(area, frame, readout_.sample_bytes);
  bool const is_short = caught < most_caught_ || (caught < packets_due() && (has_mask || !padding.empty()));
  if (is_short && !readout_.is_padded) return lose(area, tag);
  Stretches& absent = is_short ? tag.lost : tag.unread;
  absent.insert(absent.end(), padding.begin(), padding.end());
  tag.is_flagged = tag.is_flagged || (is_short && padding.empty());
}

}  // namespace thresher::io::frames
