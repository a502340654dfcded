#include <thresher/core/letter_case.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/frames/frame_source.hpp>

#include <fmt/format.h>

#include <cstring>

namespace thresher::io::frames {
namespace {

/// Gives the frames of an array. It has no headers, so a frame's number is its index.
class ArrayFrames : public FrameSource {
 public:
  ArrayFrames(Array const& stack, std::string name) : samples_(stack.values()) {
    where = std::move(name);
    require(stack.shape.size() == 3, where, " has ", stack.shape.size(), " axes, but must be [frame, row, column]");
    frames = stack.shape[0];
    rows = stack.shape[1];
    cols = stack.shape[2];
    type = stack.type;
    if (frames > 0) check_size();
  }

  void read(std::int64_t first, std::span<std::byte> out, std::span<FrameTag> tags) const override {
    std::memcpy(out.data(), &samples_[first * frame_bytes()], out.size());
    for (FrameTag& tag : tags) tag.number = first++;
  }

 private:
  std::span<std::byte const> samples_;
};

}  // namespace

std::unique_ptr<FrameSource> FrameSource::of(Array const& stack, std::string name) {
  return std::make_unique<ArrayFrames>(stack, std::move(name));
}

bool FrameSource::is_raw(std::filesystem::path const& path) {
  std::string const extension = lowercase(path.extension().string());
  return extension == ".json" || extension == ".raw";
}

std::unique_ptr<FrameSource> FrameSource::open(InputName const& input, bool darks) {
  return is_raw(input.file) ? open_raw_frames(input.file) : open_hdf5_frames(input, darks);
}

void FrameSource::check_size() const {
  if (rows < 1 || cols < 1 || rows > max_samples / cols)
    throw Error(where, fmt::format("has frames of {} x {}, but must have 1 to 2^28 samples", rows, cols));
}

}  // namespace thresher::io::frames
