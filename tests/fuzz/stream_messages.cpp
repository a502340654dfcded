// Any series of a receiver's messages leads to frames in rising order, or to an error.

#include "frames/stream_joiner.hpp"
#include "fuzz/targets.hpp"

#include <thresher/io/error.hpp>

#include <sstream>
#include <utility>

namespace thresher::tests::fuzz {
namespace {

/// Each line is a header, whose message then has twelve bytes of samples.
std::string stream_sample() {
  std::string text;
  for (auto const& [number, row] : {std::pair{7, 0}, {7, 1}, {9, 1}}) {
    text += message(R"({"jsonversion":4, "bitmode":16, "detshape":[1, 2], "shape":[3, 2], "size":12, "frameIndex":)",
                    number - 6, R"(, "fname":"run", "data":1, "completeImage":1, "frameNumber":)", number,
                    R"(, "row":)", row, R"(, "column":0, "detType":1})", '\n');
  }
  return text + R"({"data":0})";
}

bool join_messages(std::string const& text) {
  io::frames::StreamJoiner joiner("stream", 2);
  std::string const samples(12, 'x');
  std::istringstream lines(text);
  bool is_accepted = true;
  try {
    for (std::string header; std::getline(lines, header) && !joiner.has_ended;)
      joiner.add(header, Array::borrowing(samples));
  } catch (io::Error const&) {
    is_accepted = false;
  }
  joiner.end();
  std::int64_t last = -1;
  for (io::frames::StreamFrame const& frame : joiner.ready) {
    std::vector<std::byte> placed(24);
    io::frames::FrameTag tag;
    frame.place(true, placed, tag);
    expect(std::exchange(last, tag.number) < tag.number, "the frames are out of order");
    expect(std::ranges::count(placed, std::byte{'x'}) + io::size_of(tag.lost) * joiner.form.value().sample_bytes == 24,
           "a sample is neither placed nor lost");
  }
  expect(joiner.missed >= 0 && joiner.missed + std::ssize(joiner.ready) <= last + 1, "too many frames were missed");
  return is_accepted;
}

}  // namespace

Target stream_messages() { return {"stream_messages", join_messages, {stream_sample()}}; }

}  // namespace thresher::tests::fuzz
