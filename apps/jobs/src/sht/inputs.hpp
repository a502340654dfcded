#pragma once

#include "sht/map_reader.hpp"
#include "sht/worker.hpp"

#include <array>
#include <filesystem>

namespace thresher::jobs {

/// What the output takes over from a sky's input.
struct SkyNotes {
  io::sky::Units units;
  /// Those of the second map of cross spectra, and otherwise the same.
  io::sky::Units second_units;
  std::string coordinates;
  bool iau = false;
  bool has_temperature = true;
  /// The values that a smoothed map gets back as unseen; empty if there are none.
  std::vector<bool> hidden;
  std::vector<double> sky_fractions;
};

/// A job's inputs, all checked as far as their headers allow, and the task that follows from them.
class SkyInputs {
 public:
  /// Keeps a reference to `options`.
  explicit SkyInputs(ShtOptions const& options);

  /// From one thread at a time.
  SkyNotes read(std::int64_t sky, std::span<double> input);

  SkyTask task;
  std::vector<std::string> notices;
  std::vector<std::filesystem::path> files;

 private:
  MapReader open_map(std::string const& name) const;
  MapReader open_mask() const;
  io::sky::Spectra open_spectra(std::int64_t sky) const;
  void look_at_maps();
  void look_at_alm();
  void look_at_spectra();
  void set_band(int usual_lmax, int usual_mmax);
  void expect_components(std::string const& where, int components);
  void make_filter();
  SkyNotes read_maps(std::int64_t sky, std::span<double> input);
  SkyNotes read_alm(std::int64_t sky, std::span<double> input) const;
  io::InputName note_file(std::string const& name);

  ShtOptions const& options_;
  std::string first_input_;
  std::array<std::vector<double>, 2> masks_;  // in RING and NESTED order, as they are needed
};

}  // namespace thresher::jobs
