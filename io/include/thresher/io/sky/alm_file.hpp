#pragma once

#include <thresher/io/input_name.hpp>

#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::sky {

/// Reads a_lm from HEALPix's FITS tables, or from an HDF5 dataset in healpy's order.
class AlmFile {
 public:
  /// `lmax` and `mmax` count only for a dataset that does not state its own, and may be -1.
  static std::unique_ptr<AlmFile> open(InputName const& input, int lmax, int mmax);

  AlmFile() = default;
  AlmFile(AlmFile const&) = delete;
  AlmFile& operator=(AlmFile const&) = delete;
  virtual ~AlmFile() = default;

  /// Calls `take` for each coefficient that the file has of a component. They are all finite.
  using Take = std::function<void(int l, int m, std::complex<double> value)>;
  virtual void read(int component, Take const& take) const = 0;

  static constexpr int max_degree = 1 << 20;

  std::string where;
  int components = 0;
  int lmax = 0;
  int mmax = 0;
  /// The file may state the nside of the map that they came from.
  std::optional<double> nside;
  std::string coordinates;
  /// Each component has the unit that the file states.
  std::vector<std::string> units;
};

}  // namespace thresher::io::sky
