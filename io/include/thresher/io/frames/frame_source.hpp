#pragma once

#include <thresher/io/block_packer.hpp>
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

/// Holds what a source says about one frame besides its samples. The stretches count samples row by row, in any order.
struct FrameTag {
  /// This is the detector's own number, or else the frame's index in the file.
  std::int64_t number = 0;
  /// These samples should have arrived, and did not.
  Stretches lost{};
  /// No frame has these samples: they are gaps between modules, or rows that were not read out.
  Stretches unread{};
  /// Something was lost, and the file does not say exactly what.
  bool is_flagged = false;
};

/// The readers know something about these detectors.
enum class Detector : std::uint8_t { other, eiger, jungfrau, moench };

/// Gives one acquisition's frames as they are stored. Many threads may read at once.
class FrameSource {
 public:
  static constexpr std::int64_t max_samples = 1 << 28;

  /// Opens an slsDetector master, or HDF5. With `darks`, a group named "dark" comes first in the search.
  static std::unique_ptr<FrameSource> open(InputName const& input, bool darks = false);
  /// Says whether `open` takes it for a file of slsDetector's raw format.
  static bool is_raw(std::filesystem::path const& path);

  FrameSource() = default;
  FrameSource(FrameSource const&) = delete;
  FrameSource& operator=(FrameSource const&) = delete;
  virtual ~FrameSource() = default;

  /// Fills `out` and the empty `tags` from frame `first` on. Samples that a tag lists are left with any value.
  virtual void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const = 0;
  /// Gives `packer` a frame for each of the `numbers`, from `first` on, and fills those. Returns false unless they all
  /// are stored so, and have arrived whole.
  virtual bool read_packed(std::int64_t /*first*/, BlockPacker& /*packer*/, std::span<std::int64_t> /*numbers*/) const {
    return false;
  }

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
  /// This is the part of the detector that the frames show, if the receiver kept only a part.
  std::optional<Rectangle> receiver_roi;
  /// Says whether even a single sample with every bit set is absent: the detector never measures that, or there are
  /// gaps whose places are not known.
  bool all_ones_are_absent = false;
  /// These samples lie between the modules of a virtual dataset.
  Stretches gaps;
  /// Says whether EIGER's lower half modules are flipped as they are read, which they are only from raw files.
  bool flips_rows = false;

 protected:
  /// Throws unless a frame has 1 to `max_samples`.
  void check_size() const;
};

std::unique_ptr<FrameSource> open_hdf5_frames(InputName const& input, bool darks);
std::unique_ptr<FrameSource> open_raw_frames(std::filesystem::path const& master);

}  // namespace thresher::io::frames
