#pragma once

#include "frames/find_stack.hpp"

#include <thresher/io/frames/frame_source.hpp>
#include <thresher/io/hdf5/storage.hpp>

#include <map>
#include <mutex>

namespace thresher::io::frames {

/// Reads the frames of one or more HDF5 datasets, in the order in which they are stored. Many threads may read at once.
class Hdf5Stack {
 public:
  /// Fills in the members of `file` that the datasets decide, and keeps a reference to it.
  Hdf5Stack(StackPlace place, FrameSource& file);

  hdf5::Node const& group() const { return place_.group; }
  std::int64_t frames() const { return starts_.back(); }
  std::vector<hdf5::Module> const& modules() const { return modules_; }

  /// Fills `out` from frame `first` on, and adds what was never written to `tags`.
  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const;
  /// Returns false unless `packer` takes all those frames.
  bool pack(std::int64_t first, std::int64_t count, BlockPacker& packer) const;

 private:
  std::shared_ptr<hdf5::Storage const> storage_of(std::size_t part) const;
  void note_blank_modules(std::span<std::byte const> frame, FrameTag& tag) const;

  StackPlace place_;
  FrameSource const& file_;
  std::vector<hdf5::Module> modules_;
  std::vector<std::int64_t> starts_{0};  // the first frame of each part, and then the total
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::shared_ptr<hdf5::Storage const>> open_;
};

}  // namespace thresher::io::frames
