#include <thresher/core/letter_case.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/frames/frame_source.hpp>

#include <fmt/format.h>

namespace thresher::io::frames {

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
