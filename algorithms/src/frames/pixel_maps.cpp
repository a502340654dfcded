// This file knows the orders in which MOENCH detectors read their pixels out.

#include <thresher/core/letter_case.hpp>
#include <thresher/frames/correction.hpp>

namespace thresher {
namespace {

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
