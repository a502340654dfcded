#pragma once

// This reads what an HDF5 file says about its frames besides their samples: the columns that stand beside the data,
// with a value for each frame or for each frame and port, and the description of the detector.

#include "frames/packets.hpp"

#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::frames {

/// Reads one of the columns that stand beside the data.
class SideColumn {
 public:
  /// Looks for any of `names`, in any letter case and with underscores for spaces. With `text_bytes`, it takes only a
  /// column of strings of that length, and otherwise one of numbers.
  SideColumn(hdf5::Node const& group, std::vector<std::string> const& names, std::int64_t frames,
             std::size_t text_bytes = 0);

  bool exists() const { return storage_ != nullptr; }
  std::int64_t ports() const { return ports_; }
  /// A virtual column has a module for each port.
  std::vector<hdf5::Module> modules() const { return exists() ? storage_->modules() : std::vector<hdf5::Module>(); }

  /// Returns the values of those frames, port by port, or nothing if the column does not exist. What was never written
  /// has every bit set.
  std::vector<std::byte> bytes(std::int64_t first, std::int64_t count) const { return read(first, count).bytes; }
  /// Returns the same as numbers. What was never written is -1.
  std::vector<std::int64_t> numbers(std::int64_t first, std::int64_t count) const;

 private:
  struct Stored {
    std::vector<std::byte> bytes;
    Stretches unwritten;
  };

  Stored read(std::int64_t first, std::int64_t count) const;

  std::unique_ptr<hdf5::Storage> storage_;
  NumberType type_;
  std::int64_t ports_ = 1;
  std::int64_t frames_ = 0;
};

/// Returns a member of NeXus's group for the detector, if it is there as one whole number. `name` is in lower case.
std::optional<std::int64_t> detector_setting(hdf5::Node const& detector, std::string const& name);
std::optional<Rectangle> receiver_roi_in(hdf5::Node const& detector);

/// Holds what the files say about the detector.
struct DetectorNotes {
  /// This lacks the sizes, which the frames decide.
  Readout readout;
  std::optional<Rectangle> receiver_roi;
  bool is_scrambled = false;
};

/// Reads the notes from the file of the frames in `group`, or from the master that slsReceiver wrote beside that file.
DetectorNotes notes_on_detector(hdf5::Node const& group, FrameSource const& file);

}  // namespace thresher::io::frames
