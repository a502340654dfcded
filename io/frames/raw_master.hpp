#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace thresher::io::frames {

/// Rows and columns from the first up to, but without, the second.
struct Rectangle {
  std::int64_t x0 = 0;
  std::int64_t x1 = 0;
  std::int64_t y0 = 0;
  std::int64_t y1 = 0;

  std::int64_t rows() const { return y1 - y0; }
  std::int64_t cols() const { return x1 - x0; }
  bool operator==(Rectangle const&) const = default;
};

/// What an slsDetector master file, NAME_master_INDEX.json, says.
struct RawMaster {
  static RawMaster read(std::filesystem::path const& path);

  std::filesystem::path part(std::int64_t port, std::int64_t number) const;

  std::filesystem::path prefix;
  std::string index;
  std::int64_t ports_across = 1;
  std::int64_t ports_down = 1;
  std::int64_t port_rows = 0;
  std::int64_t port_cols = 0;
  std::int64_t sample_bytes = 2;
  std::int64_t frames = 0;
  std::int64_t frames_per_part = 0;
  /// What the receiver kept of the whole detector.
  Rectangle kept;
  bool is_jungfrau = false;
  bool is_scrambled = false;
};

}  // namespace thresher::io::frames
