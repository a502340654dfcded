#pragma once

#include <thresher/io/input_name.hpp>
#include <thresher/io/numbers.hpp>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::frames {

inline bool is_all(std::span<std::byte const> bytes, int value) {
  return std::ranges::all_of(bytes, [&](std::byte byte) { return std::to_integer<int>(byte) == value; });
}

struct FrameTag {
  /// The detector's own, or else the frame's index in the file.
  std::int64_t number = 0;
  bool lost_packets = false;
};

/// One acquisition's frames, as they are stored. Many threads may read at once.
class FrameFile {
 public:
  static constexpr std::int64_t max_samples = 1 << 28;

  /// An slsDetector master (.json), or HDF5. With `darks`, a group named "dark" comes first in the search.
  static std::unique_ptr<FrameFile> open(InputName const& input, bool darks = false);

  FrameFile() = default;
  FrameFile(FrameFile const&) = delete;
  FrameFile& operator=(FrameFile const&) = delete;
  virtual ~FrameFile() = default;

  /// Fills `out` and `tags` from frame `first` on. A frame that was never written has every bit set.
  virtual void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const = 0;

  std::int64_t frame_bytes() const { return rows * cols * static_cast<std::int64_t>(type.bytes); }

  std::string where;
  std::string description;
  std::vector<std::filesystem::path> files;
  std::int64_t frames = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  NumberType type;
  bool is_jungfrau = false;
  /// Its samples are in the order of the converters, not of the pixels.
  bool is_scrambled = false;
};

std::unique_ptr<FrameFile> open_hdf5_frames(InputName const& input, bool darks);
std::unique_ptr<FrameFile> open_raw_frames(std::filesystem::path const& master);

}  // namespace thresher::io::frames
