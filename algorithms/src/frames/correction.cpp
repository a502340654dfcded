#include <thresher/core/check.hpp>
#include <thresher/core/letter_case.hpp>
#include <thresher/frames/correction.hpp>

#include <algorithm>
#include <charconv>

namespace thresher {
namespace {

/// Returns 0 unless all of `text` is a side of a frame.
int side_in(std::string_view text) {
  int side = 0;
  char const* const begin = std::to_address(text.begin());
  char const* const end = begin + text.size();
  return std::from_chars(begin, end, side).ptr == end && side > 0 && side <= 1 << 16 ? side : 0;
}

}  // namespace

void check_frame_shape(std::int64_t rows, std::int64_t cols) {
  require(std::min(rows, cols) >= 1 && std::max(rows, cols) <= 1 << 16 && rows * cols <= 1 << 28, "frames of ", rows,
          " x ", cols, " must have 1 to 65536 pixels a side, and at most 2^28 in all");
}

CommonMode CommonMode::parse(std::string_view text) {
  std::string const name = lowercase(text);
  if (name == "row") return {1, 0};
  if (name == "column") return {0, 1};
  if (name == "frame") return {0, 0};
  auto const cross = name.find('x');
  CommonMode const block = cross == std::string::npos
                               ? CommonMode{}
                               : CommonMode{side_in(text.substr(0, cross)), side_in(text.substr(cross + 1))};
  require(block.rows > 0 && block.cols > 0, "the common mode is '", text,
          "', but must be row, column, frame, or a block's rows and columns such as 256x64");
  return block;
}

CommonMode CommonMode::within(int frame_rows, int frame_cols) const {
  auto const side = [](int own, int whole) { return own == 0 ? whole : std::min(own, whole); };
  return {side(rows, frame_rows), side(cols, frame_cols)};
}

void Correction::check() const {
  check_frame_shape(rows, cols);
  std::int64_t const pixels = std::int64_t{rows} * cols;
  require(std::ssize(pedestal) == pixels || has_stages(), "correct: pedestal has ", pedestal.size(),
          " values, but needs one or three planes of ", rows, " x ", cols);
  require(gain.empty() ? !has_stages() : gain.size() == pedestal.size(), "correct: gain has ", gain.size(),
          " values, but needs ", pedestal.size());
  require(pixel_map.empty() || std::ssize(pixel_map) == pixels, "correct: pixel_map has ", pixel_map.size(),
          " values, but needs ", pixels);
  for (std::int64_t const place : pixel_map)
    require(place >= 0 && place < 1 << 28, "correct: pixel_map has the entry ", place);
  if (!common_mode) return;
  CommonMode const block = common_mode->within(rows, cols);
  require(block.rows > 0 && block.cols > 0 && block.rows * block.cols >= CommonMode::least_pixels,
          "the common mode needs blocks of at least ", CommonMode::least_pixels, " pixels");
  std::vector<std::int64_t> places = pixel_map;
  std::ranges::sort(places);
  require(std::ranges::adjacent_find(places) == places.end(),
          "the common mode needs a pixel map that uses no sample twice");
}

}  // namespace thresher
