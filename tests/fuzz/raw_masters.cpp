// A master of any bytes, in JSON or as text, leads to frames or to an error.

#include "fuzz/targets.hpp"
#include "support/scratch_dir.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/frames/sieve.hpp>

#include <fstream>

namespace thresher::tests::fuzz {
namespace {

constexpr char const* master_sample = R"({"Version": 7.2, "Detector Type": "Jungfrau", "Geometry": {"x": 1, "y": 1},
"Image Size in bytes": 24, "Pixels": {"x": 4, "y": 3}, "Max Frames Per File": 2, "Dynamic Range": 16,
"Receiver Roi": {"xmin": 0, "xmax": 3, "ymin": -1, "ymax": 4294967295}, "Frames in File": 2})";

constexpr char const* text_sample = R"(Version : 6.3
Detector Type : Eiger
Image Size : 24 bytes
Pixels : [4, 3]
Max Frames Per File : 2
Ten Giga : 1
Number of rows : 256
)";

/// The frames' headers follow the master's text, so that a fuzzer reaches them too.
std::string raw_file(std::string const& text, char row) {
  std::string bytes(2 * (112 + 24), '\0');
  bytes[34] = row;
  bytes[112 + 24] = static_cast<char>(1 + row);
  if (auto const end = text.find('\f'); end != std::string::npos)
    text.copy(&bytes[row * 136], std::min<std::size_t>(text.size() - end - 1, 112), end + 1);
  return bytes;
}

bool read_master(std::string const& text) {
  static ScratchDir const folder;
  auto const master = folder / (text.starts_with('{') ? "a_master_0.json" : "a_master_0.raw");
  std::ofstream(master) << text.substr(0, text.find('\f'));
  std::ofstream(folder / "a_d0_f0_0.raw") << raw_file(text, 0);
  std::ofstream(folder / "a_d1_f0_0.raw") << raw_file(text, 1);
  try {
    auto const file = io::frames::FrameSource::open({master, ""});
    expect(file->rows > 0 && file->cols > 0 && file->frames >= 0, "the shape is not positive");
    if (file->frames == 0) return true;
    expect(file->frame_bytes() <= 2 * 272, "a frame is larger than its files");
    std::vector<std::byte> frames(io::frames::room_to_sift(*file, file->frames));
    auto const read = io::frames::read_sifted(
        *file, {.region = {0, file->cols, 0, file->rows}, .keep_incomplete = true, .keep_flagged = true}, 0,
        file->frames, frames);
    expect(std::ssize(read.numbers) + read.unwritten == file->frames, "a frame is neither kept nor counted");
    return true;
  } catch (io::Error const&) {
    return false;
  }
}

}  // namespace

Target raw_masters() {
  return {"raw_masters", read_master, {master_sample, text_sample, text_sample + std::string("\f")}};
}

}  // namespace thresher::tests::fuzz
