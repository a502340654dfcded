#include <thresher/core/check.hpp>
#include <thresher/io/frames/gain_maps.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/option_name.hpp>

namespace thresher::io::frames {

std::vector<double> read_gain_maps(std::vector<std::string> const& modules, bool high_gain, std::int64_t rows,
                                   std::int64_t cols) {
  constexpr std::int64_t row_bytes = jungfrau_cols * sizeof(double);
  constexpr std::int64_t plane_bytes = jungfrau_rows * row_bytes;
  require(!modules.empty(), "there are no gain maps");
  if (rows == 0 && cols == 0) std::tie(rows, cols) = std::pair(std::ssize(modules) * jungfrau_rows, jungfrau_cols);
  std::int64_t const across = cols / jungfrau_cols;
  if (rows % jungfrau_rows != 0 || cols % jungfrau_cols != 0 || rows / jungfrau_rows * across != std::ssize(modules)) {
    throw Error(modules.front(), message("frames of ", rows, " x ", cols, " do not fit ", modules.size(),
                                         " gain maps; each module of 512 x 1024 needs one"));
  }
  std::vector<double> gains(3 * rows * cols);
  for (std::int64_t m = 0; m < std::ssize(modules); ++m) {
    InputFile const file(modules[m]);
    std::int64_t const planes = file.size() / plane_bytes;
    if (file.size() % plane_bytes != 0 || planes < 3 || planes > 6)
      throw Error(modules[m],
                  message("is no gain map: its ", file.size(), " bytes are not 3 to 6 planes of 512 x 1024 doubles"));
    if (high_gain && planes < 4)
      throw Error(modules[m], "has no plane for HG0, which " + option_name("hg0") + " needs");
    for (std::int64_t stage = 0; stage < 3; ++stage) {
      for (std::int64_t row = 0; row < jungfrau_rows; ++row) {
        std::int64_t const to = (stage * rows + m / across * jungfrau_rows + row) * cols + m % across * jungfrau_cols;
        file.read((stage == 0 && high_gain ? 3 : stage) * plane_bytes + row * row_bytes,
                  std::as_writable_bytes(std::span(gains).subspan(to, jungfrau_cols)));
      }
    }
  }
  return gains;
}

}  // namespace thresher::io::frames
