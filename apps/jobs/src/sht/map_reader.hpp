#pragma once

#include <thresher/io/sky/map_file.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/jobs/sht/job.hpp>

namespace thresher::jobs {

/// A map's file, checked, with the choice of its columns.
class MapReader {
 public:
  MapReader(std::string const& name, std::vector<std::string> const& columns, Ordering ordering, bool temperature_only);

  io::sky::MapFile const& file() const { return *file_; }
  int nside() const { return nside_; }
  bool nested() const { return nested_; }
  /// 1 or 3. With Q and U alone, T is 0.
  int components() const { return chosen_.size() == 1 ? 1 : 3; }
  bool has_temperature() const { return chosen_.size() != 2; }
  io::sky::Units const& units() const { return units_; }
  std::vector<std::string> notices() const;
  /// Throws if both state their coordinates, and those differ.
  void expect_coordinates_of(MapReader const& other) const;

  /// The first column as weights, in the order asked for, with 0 where it is unseen.
  std::vector<double> as_mask(bool nested) const;

  /// Fills `out` with the maps as a transform needs them: 0 where they are unseen, times `mask` if there is one, and
  /// with HEALPix's sign of U. Returns for each value whether it is unseen or masked, or nothing if none is.
  std::vector<bool> read(ShtOptions const& options, std::span<double const> mask, std::span<double> out) const;

  bool is_iau() const { return iau_; }

 private:
  bool is_unseen(double value) const;
  /// Whether every pixel is finite and seen.
  bool is_whole(std::span<double const> map) const;

  std::unique_ptr<io::sky::MapFile> file_;
  std::vector<int> chosen_;
  bool chosen_by_default_;
  int nside_;
  bool nested_;
  bool iau_;
  io::sky::Units units_;
};

}  // namespace thresher::jobs
