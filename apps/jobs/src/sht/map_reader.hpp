#pragma once

#include <thresher/io/sky/map_file.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/jobs/sht/job.hpp>
#include <thresher/sht/recipe.hpp>

namespace thresher::jobs {

/// Counts the threads that share the reading of one map.
int map_reading_threads();

/// Returns G, E or C for those coordinates by any of their names, and 0 for any others.
char frame_named(std::string const& coordinates);

/// Opens a map's file, checks its header, and reads the columns that were chosen.
struct MapReader {
  MapReader(ShtOptions const& options, std::string const& name);
  static MapReader of_mask(ShtOptions const& options);

  /// Returns 1 or 3. With Q and U alone, T is 0.
  int components() const { return chosen.size() == 1 ? 1 : 3; }
  /// Says whether a float holds all values exactly.
  bool fits_float() const;
  std::string const& name_of_row(std::int64_t row) const {
    return file->names[chosen.at(rule.has_temperature ? row : row - 1)];
  }
  /// Throws if both state their coordinates, and those differ.
  void expect_coordinates_of(MapReader const& other) const;

  /// Reads the first column as weights, in the order asked for, with 0 where it is unseen.
  std::vector<double> as_mask(bool nested) const;

  /// Fills `out`, which is [component, pixel], with the values as they are stored. Where the file has `out`'s type
  /// in the other byte order, that is left for the device to change. Returns the type that the values then have.
  NumberType read(Array const& out) const;

  std::unique_ptr<io::sky::MapFile> file;
  std::vector<int> chosen;
  /// This is 0 for a CAR map.
  int nside;
  sht::Preparation rule;
  io::sky::Units units;
  std::vector<std::string> notices;
};

/// Opens another file as `of_mask` does the one that the options name.
inline MapReader open_mask(ShtOptions options, std::string const& name) {
  options.mask = name;
  return MapReader::of_mask(options);
}

}  // namespace thresher::jobs
