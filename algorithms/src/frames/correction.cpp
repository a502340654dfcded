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

/// A MOENCH's converters each read a strip of `width` columns, row by row, and take turns in the stored frame.
template <class ConverterOf, class RowOf>
PixelMap strip_readout(std::int64_t rows, std::int64_t cols, std::int64_t width, std::int64_t converters,
                       ConverterOf const& converter_of, RowOf const& rows_before) {
  PixelMap map{rows, cols};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t col = 0; col < cols; ++col)
      map.places.push_back((rows_before(row) * width + col % width) * converters + converter_of(row, col / width));
  }
  return map;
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
  auto const side = [](int own, int whole) { return std::int64_t{own == 0 ? whole : std::min(own, whole)}; };
  require(common_mode->rows >= 0 && common_mode->cols >= 0 &&
              side(common_mode->rows, rows) * side(common_mode->cols, cols) >= CommonMode::least_pixels,
          "the common mode needs blocks of at least ", CommonMode::least_pixels, " pixels");
  std::vector<std::int64_t> places = pixel_map;
  std::ranges::sort(places);
  require(std::ranges::adjacent_find(places) == places.end(),
          "the common mode needs a pixel map that uses no sample twice");
}

std::optional<PixelMap> PixelMap::named(std::string_view name) {
  auto const moench05 = [](std::int64_t converters, std::array<std::int64_t, 3> const& of_strip) {
    return strip_readout(
        160, 150, 50, converters, [&](auto /*row*/, auto strip) { return of_strip.at(strip); },
        [](auto row) { return row; });
  };
  std::string const plain = lowercase(name);
  if (plain == "moench05") return moench05(12, {5, 9, 1});
  if (plain == "moench05_1g") return moench05(3, {1, 2, 0});
  if (plain == "moench05_old") return moench05(32, {9, 13, 1});
  if (plain != "moench03") return std::nullopt;
  // Each half is read from the middle outwards. Groups of four converters serve the halves in turn, from the right.
  return strip_readout(
      400, 400, 25, 32, [](auto row, auto strip) { return (3 - strip / 4) * 8 + row / 200 * 4 + strip % 4; },
      [](auto row) { return row < 200 ? 199 - row : row - 200; });
}

}  // namespace thresher
