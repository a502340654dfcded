#pragma once

#include "frames/join.hpp"
#include "frames/raw_master.hpp"

#include <thresher/io/input_file.hpp>

namespace thresher::io::frames {

/// This header precedes each port's part of each frame in a raw file. The oldest files end it before the mask.
struct RawHeader {
  std::uint64_t frame_number;
  std::uint32_t exposure;
  std::uint32_t packets_caught;
  std::uint64_t bunch_id;
  std::uint64_t timestamp;
  std::uint16_t module;
  std::uint16_t row;
  std::uint16_t column;
  std::uint16_t reserved;
  std::uint32_t debug;
  std::uint16_t round_robin;
  std::uint8_t detector_type;
  std::uint8_t version;
  std::array<std::uint8_t, 64> packet_mask;

  static std::int64_t bytes(RawMaster const& master);
  static RawHeader read(RawMaster const& master, InputFile const& file, std::int64_t position);

  std::int64_t number() const { return static_cast<std::int64_t>(frame_number); }
  Packets packets() const { return {packets_caught, packet_mask}; }
};

/// Reads the frames that one port wrote, in its series of raw files.
class RawPort {
 public:
  /// Reads frames on one thread, and keeps the last file open.
  class Cursor {
   public:
    explicit Cursor(RawPort const& port) : port_(port) {}

    RawHeader header(std::int64_t place);
    /// Puts the port's samples where they belong in `frame`.
    void read(std::int64_t place, std::span<std::byte> frame);

   private:
    /// Opens the file with that frame, and returns where its header starts.
    std::int64_t seek(std::int64_t place);

    RawPort const& port_;
    std::size_t part_ = 0;
    std::optional<InputFile> file_;
    std::vector<std::byte> spare_;
  };

  /// Keeps a reference to `master`. Throws if a part is missing, or does not hold whole frames.
  RawPort(RawMaster const& master, std::int64_t number, PortParts const& parts, PortArea area);

  std::int64_t number() const { return number_; }
  PortArea const& area() const { return area_; }
  std::int64_t frames() const { return starts_.back(); }
  std::vector<std::filesystem::path> const& files() const { return files_; }
  /// Says whether the last file is full, so that another would follow it if more frames had come.
  bool ends_with_a_full_part() const;

  void show_some_frames(PacketCheck& check) const;
  /// Finds the jumps in the frames' numbers by bisection, so it reads few headers. Returns nothing if they do not
  /// always rise.
  std::optional<std::vector<NumberRun>> number_runs() const;

 private:
  void add_part(std::filesystem::path const& path);
  void require_no_gap(std::int64_t named, std::filesystem::path const& next) const;

  RawMaster const& master_;
  std::int64_t number_;
  PortArea area_;
  std::int64_t data_bytes_ = 0;
  std::int64_t record_bytes_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::int64_t> starts_{0};  // the first frame of each file, and then the total
};

}  // namespace thresher::io::frames
