#pragma once

#include <thresher/io/input_name.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::sky {

/// HEALPix's mark for a pixel without data.
inline constexpr double unseen = -1.6375e30;

/// A HEALPix map as FITS tables or an HDF5 dataset describe it. Texts are empty where it says nothing.
class MapFile {
 public:
  static std::unique_ptr<MapFile> open(InputName const& input);

  MapFile() = default;
  MapFile(MapFile const&) = delete;
  MapFile& operator=(MapFile const&) = delete;
  virtual ~MapFile() = default;

  /// Columns by name or by number from 0. With none, T, Q and U or Q and U where the file begins with those, and
  /// otherwise the first.
  std::vector<int> choose(std::vector<std::string> const& wanted) const;
  /// Fills `out` with a row for each of `chosen`. The pixels that a partial map leaves out are `unseen`.
  /// FITS is read on one thread, whatever `threads` allows.
  virtual void read(std::vector<int> const& chosen, std::span<double> out, int threads) const = 0;

  std::string where;
  std::int64_t pixels = 0;
  std::optional<double> nside;
  std::string ordering;
  std::string polarisation_convention;
  std::string coordinates;
  double bad_value = unseen;
  std::vector<std::string> names;
  std::vector<std::string> units;
  /// What a user should know about how it is read.
  std::vector<std::string> notices;
};

}  // namespace thresher::io::sky
