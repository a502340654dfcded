// A master of any bytes, beside sound raw files, leads to frames or to an error.

#include <thresher/io/frames/frame_file.hpp>
#include <thresher/tests/fuzz/targets.hpp>
#include <thresher/tests/support/scratch_dir.hpp>

#include <fstream>

namespace thresher::tests::fuzz {
namespace {

constexpr char const* sample = R"({"Version": 7.2, "Detector Type": "Jungfrau", "Geometry": {"x": 1, "y": 1},
"Image Size in bytes": 24, "Pixels": {"x": 4, "y": 3}, "Max Frames Per File": 2, "Dynamic Range": 16,
"Receiver Roi": {"xmin": 0, "xmax": 3, "ymin": -1, "ymax": 4294967295}, "Frames in File": 2})";

bool read(std::string const& text) {
  static ScratchDir const folder;
  std::ofstream(folder / "a_master_0.json") << text;
  std::ofstream(folder / "a_d0_f0_0.raw") << std::string(2 * (112 + 24), '\0');
  try {
    auto const file = io::frames::FrameFile::open({folder / "a_master_0.json", ""});
    expect(file->rows > 0 && file->cols > 0 && file->frames >= 0, "the shape is not positive");
    if (file->frames == 0) return true;
    expect(file->frame_bytes() <= 272, "a frame is larger than its file");
    std::vector<std::byte> frame(file->frame_bytes());
    io::frames::FrameTag tag;
    file->read(file->frames - 1, frame, {&tag, 1});
    return true;
  } catch (io::Error const&) {
    return false;
  }
}

}  // namespace

Target raw_masters() { return {"raw_masters", read, {sample}}; }

}  // namespace thresher::tests::fuzz
