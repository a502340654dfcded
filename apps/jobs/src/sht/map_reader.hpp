#pragma once

#include <thresher/io/sky/map_file.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/jobs/sht/job.hpp>
#include <thresher/sht/recipe.hpp>

namespace thresher::jobs {

/// Counts the threads that share the reading of one map.
int map_reading_threads();

/// Opens a map's file, checks its header, and reads the columns that were chosen.
class MapReader {
 public:
  MapReader(std::string const& name, std::vector<std::string> const& columns, Ordering ordering, bool temperature_only);

  io::sky::MapFile const& file() const { return *file_; }
  int nside() const { return nside_; }
  bool nested() const { return nested_; }
  /// Returns 1 or 3. With Q and U alone, T is 0.
  int components() const { return chosen_.size() == 1 ? 1 : 3; }
  bool has_temperature() const { return chosen_.size() != 2; }
  io::sky::Units const& units() const { return units_; }
  /// Says whether a float holds all values exactly.
  bool fits_float() const;
  std::string const& name_of_row(std::int64_t row) const {
    return file_->names[chosen_.at(has_temperature() ? row : row - 1)];
  }
  sht::Preparation preparation(bool nan_is_unseen) const {
    return {nested_, file_->bad_value, nan_is_unseen, 0, iau_, has_temperature()};
  }
  std::vector<std::string> notices() const;
  /// Throws if both state their coordinates, and those differ.
  void expect_coordinates_of(MapReader const& other) const;

  /// Reads the first column as weights, in the order asked for, with 0 where it is unseen.
  std::vector<double> as_mask(bool nested) const;

  /// Fills `out`, which is [component, pixel], with the values as they are stored.
  void read(Array const& out) const;

 private:
  std::unique_ptr<io::sky::MapFile> file_;
  std::vector<int> chosen_;
  bool chosen_by_default_;
  int nside_;
  bool nested_;
  bool iau_;
  io::sky::Units units_;
};

}  // namespace thresher::jobs
