#pragma once

// These functions open the inputs of a sky job, and a SkyReader reads them.

#include "sht/map_reader.hpp"
#include "sht/task.hpp"

#include <array>

namespace thresher::jobs {

MapReader open_map(ShtOptions const& options, std::string const& name);
MapReader open_mask(ShtOptions const& options);
io::sky::Spectra open_spectra(SkyTask const& task, std::int64_t sky);

/// Throws unless a function of l with `length` values reaches `lmax`.
void require_degrees(std::string const& where, char const* what, std::size_t length, int lmax);
/// Fills `power` with the spectra that `task` needs, as [spectrum, l]. Throws unless a sky can be drawn from them.
void take_spectra(io::sky::Spectra const& spectra, SkyTask const& task, std::span<double> power);

/// Holds what is known of a sky's maps only once their pixels have been read.
struct SkySums {
  /// Each map's monopole is 0 unless it is to be removed.
  std::array<double, 2> monopoles{};
  std::vector<double> sky_fractions{};
};

/// Reads the maps, a_lm or spectra of a task's skies, from one thread at a time.
class SkyReader {
 public:
  /// Keeps a reference to `task`.
  explicit SkyReader(SkyTask const& task) : task_(task) {}

  SkySums read(std::int64_t sky, std::span<std::byte> input);
  /// Describes the maps that `read` has left at `input`, or that have been copied there.
  std::vector<sht::Recipe::Input> maps_in(std::int64_t sky, std::byte const* input, SkySums const& sums) const;
  /// Returns the mask's weights in one order, or nothing if there is no mask. They last as long as the reader.
  std::span<double const> mask(bool nested);

 private:
  SkySums read_maps(std::int64_t sky, std::byte* input);
  void read_alm(std::int64_t sky, std::span<double> input) const;

  SkyTask const& task_;
  std::array<std::vector<double>, 2> masks_;  // in RING and NESTED order, as they are needed
};

}  // namespace thresher::jobs
