#pragma once

#include <thresher/io/frames/rectangle.hpp>
#include <thresher/io/input_name.hpp>
#include <thresher/io/numbers.hpp>
#include <thresher/io/stretches.hpp>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::frames {

inline bool is_all(std::span<std::byte const> bytes, int value) {
  return std::ranges::all_of(bytes, [&](std::byte byte) { return std::to_integer<int>(byte) == value; });
}

/// What a file says about one frame besides its samples. The stretches count samples row by row, in any order.
struct FrameTag {
  /// The detector's own, or else the frame's index in the file.
  std::int64_t number = 0;
  /// The samples that should have arrived, and did not.
  Stretches lost{};
  /// The samples that no frame has: gaps between modules, and rows that were not read out.
  Stretches unread{};
  /// Something was lost, and the file does not say exactly what.
  bool is_flagged = false;
};

/// The detectors that the readers know something about.
enum class Detector : std::uint8_t { other, eiger, jungfrau, moench };

/// One acquisition's frames, as they are stored. Many threads may read at once.
class FrameFile {
 public:
  static constexpr std::int64_t max_samples = 1 << 28;

  /// An slsDetector master, or HDF5. With `darks`, a group named "dark" comes first in the search.
  static std::unique_ptr<FrameFile> open(InputName const& input, bool darks = false);
  /// Whether `open` takes it for a file of slsDetector's raw format.
  static bool is_raw(std::filesystem::path const& path);

  FrameFile() = default;
  FrameFile(FrameFile const&) = delete;
  FrameFile& operator=(FrameFile const&) = delete;
  virtual ~FrameFile() = default;

  /// Fills `out` and the empty `tags` from frame `first` on. Samples that a tag lists are left with any value.
  virtual void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const = 0;

  std::int64_t frame_bytes() const { return rows * cols * static_cast<std::int64_t>(type.bytes); }

  std::string where;
  std::string description;
  std::vector<std::filesystem::path> files;
  std::int64_t frames = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  NumberType type;
  Detector detector = Detector::other;
  /// Its samples are in the order of the converters, not of the pixels.
  bool is_scrambled = false;
  /// The part of the detector that the frames show, if the receiver kept only a part.
  std::optional<Rectangle> receiver_roi;
  /// Whether even a single sample with every bit set is absent: the detector never measures that, or there are gaps
  /// whose places are not known.
  bool all_ones_are_absent = false;
  /// The samples between the modules of a virtual dataset.
  Stretches gaps;
  /// Whether EIGER's lower half modules are flipped as they are read, which they are only from raw files.
  bool flips_rows = false;

 protected:
  /// Throws unless a frame has 1 to `max_samples`.
  void check_size() const;
};

std::unique_ptr<FrameFile> open_hdf5_frames(InputName const& input, bool darks);
std::unique_ptr<FrameFile> open_raw_frames(std::filesystem::path const& master);

}  // namespace thresher::io::frames
