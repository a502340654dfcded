#pragma once

// An slsDetector sends each frame as UDP packets, to one or more ports of a receiver. The receiver stores, with each
// port's part of a frame, how many packets it caught and a mask with a bit for each. These say which samples are real.

#include <thresher/io/frames/frame_source.hpp>

#include <array>
#include <string_view>

namespace thresher::io::frames {

/// Finds the detector in any text that names it.
Detector detector_named(std::string_view text);

/// Finds the detector by the number of its type, which slsDetector's headers have.
Detector detector_numbered(std::int64_t type);

/// Says how a detector was set up, as far as its files say.
struct Readout {
  Detector detector = Detector::other;
  /// Counts a port's whole part of a frame, or is 0 if that is not known.
  std::int64_t port_samples = 0;
  std::int64_t sample_bytes = 2;
  /// Counts the rows of a module that were read out, or is 0 for all.
  std::int64_t rows = 0;
  std::optional<bool> ten_gigabit{};
  /// Says whether the receiver set every bit of what it did not catch. Otherwise an earlier frame's samples stand
  /// there.
  bool is_padded = true;
};

/// Says what arrived of one port's part of one frame.
struct Packets {
  std::int64_t caught = 0;
  /// The mask is all 0 in the files that have none.
  std::array<std::uint8_t, 64> mask{};
};

/// A piece is samples that follow each other both in what a port sends and in the frame.
struct PortPiece {
  std::int64_t sent;  // the place of the first among what the port sends
  Stretch in_frame;
};

/// Says where a port's samples lie in a frame, in the order in which they are sent.
using PortArea = std::vector<PortPiece>;

/// Notes that all of `area` was lost.
void lose(PortArea const& area, FrameTag& tag);

/// Knows how many packets make a port's part of a frame: from the detector's design where that is known, and else from
/// the most that any frame was seen to have.
class PacketCheck {
 public:
  /// So many frames of each file or part are worth showing to `observe`.
  static constexpr std::int64_t sampled_frames = 256;

  explicit PacketCheck(Readout const& readout);

  /// This must be called for a sample of the frames before `judge` is.
  void observe(Packets const& packets);
  bool is_whole(Packets const& packets) const;
  /// Adds what did not arrive to `tag`. `frame` holds what was stored.
  void judge(Packets const& packets, PortArea const& area, std::span<std::byte const> frame, FrameTag& tag) const;

 private:
  /// Counts the packets of a part with all rows. Returns 0 if the design is unknown or the frames contradict it.
  std::int64_t all_packets() const { return most_caught_ <= by_design_ && mask_end_ <= by_design_ ? by_design_ : 0; }
  std::int64_t packets_due() const;
  bool has_usable_mask(Packets const& packets) const;
  std::int64_t distinct(Packets const& packets) const;

  Readout readout_;
  std::int64_t module_rows_ = 0;
  std::int64_t by_design_ = 0;
  std::int64_t most_caught_ = 0;
  std::int64_t mask_end_ = 0;  // after the highest bit in any mask
};

}  // namespace thresher::io::frames
