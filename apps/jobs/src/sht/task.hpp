#pragma once

#include "sht/map_reader.hpp"

#include <thresher/io/error.hpp>

#include <array>
#include <filesystem>

namespace thresher::jobs {

/// Holds what is known of one input, and which its output takes over.
struct SkyNotes {
  /// These describe the maps, of which cross spectra have two. Reading them notes their byte order.
  std::vector<sht::Recipe::Input> maps{};
  /// A sky is drawn from these spectra, which are [spectrum, l].
  std::vector<double> power{};
  bool nested_output = false;
  io::sky::Units units{};
  /// These are the units of the second map of cross spectra, and otherwise the same as `units`.
  io::sky::Units second_units{};
  std::string coordinates{};
  std::optional<sht::EulerAngles> rotation{};
  /// This is filled as the maps are analysed.
  SkyResult found{};

  bool is_iau() const { return !maps.empty() && !rotation && maps.front().preparation.flips_u; }
  bool has_temperature() const { return maps.empty() || maps.front().preparation.has_temperature; }
};

/// Says what is done to the skies of a job. It follows from the options and the inputs' headers.
struct SkyTask {
  /// Opens every input, and checks it as far as its header allows. Keeps a reference to `options`.
  static SkyTask survey(ShtOptions const& options);

  /// Fills `input` with a sky's maps, a_lm or spectra. One thread at a time may call this, and likewise `mask`.
  void read(std::int64_t sky, std::span<std::byte> input);
  /// Returns the mask's weights in one order, or nothing if there is no mask. They last as long as the task.
  std::span<double const> mask(bool nested);
  /// Names the first pixel of a sky that is not finite, and ends with the `remedy`.
  io::Error error_for(std::int64_t sky, sht::NotFinite const& fault, std::string const& remedy) const;

  ShtOptions const& options;
  /// Maps have either an nside or a geometry, from which the grid follows.
  int nside = 0;
  std::optional<sht::CarGeometry> geometry{};
  std::optional<sht::Grid> grid{};
  sht::Band band{};
  /// A sky is T alone, or T with its polarisation.
  sht::Fields fields = sht::Fields::scalar;
  /// Maps go to the device as float32 if that holds the values of all of them.
  NumberType pixel_type = NumberType::of<float>();
  std::vector<double> ring_weights{};
  std::vector<double> pixel_weights{};
  /// These are the b_l as [component, l], if there is a filter.
  std::vector<double> filter{};
  /// Decoupling takes the filter as the beam of the first map, and this as that of the second if it has its own.
  std::vector<double> second_filter{};
  std::vector<SkyNotes> skies{};
  std::vector<std::string> notices{};
  std::vector<std::filesystem::path> files{};
  std::array<std::vector<double>, 2> masks{};  // in RING and NESTED order, as they are needed

  SkyOperation operation() const { return options.operation; }
  int components() const { return rows_of(fields); }
  int spectra() const { return spectra_of(fields); }
  bool is_polarised() const { return fields != sht::Fields::scalar; }
  std::int64_t pixels() const { return grid.value().pixels(); }
  std::int64_t degrees() const { return band.lmax + 1; }
  /// Counts the maps that are read for each sky.
  int maps() const { return static_cast<int>(skies.front().maps.size()); }
  /// Says whether a sky's first map is NESTED. A mask is best read in that order.
  bool is_nested(std::int64_t sky) const { return maps() > 0 && skies[sky].maps.front().preparation.nested; }
  std::string const& name_of_map(std::int64_t sky, int map) const {
    return map == 0 ? options.inputs.at(sky) : options.second_map;
  }

  /// Returns a recipe that only says how maps are analysed.
  sht::Recipe analysis() const {
    return {.fields = fields,
            .method = options.tolerance ? sht::Method::least_squares : sht::Method::iterate,
            .iterations = pixel_weights.empty() ? options.iterations : 0,
            .least_squares = {options.tolerance.value_or(0), options.max_iterations}};
  }

  // These show memory on the host or the device as the maps, the a_lm or the spectra of one sky.

  Array maps_at(void const* data, NumberType type = NumberType::of<double>()) const {
    return {const_cast<void*>(data), type, {components(), pixels()}};
  }
  Array alm_at(void const* data) const {
    return {const_cast<void*>(data), {NumberType::Kind::complex, 16}, {components(), band.size()}};
  }
  Array spectra_at(void const* data) const {
    return {const_cast<void*>(data), NumberType::of<double>(), {spectra(), degrees()}};
  }

  /// Describes the maps that `read` has left at `input`, or that have been copied there.
  std::vector<sht::Recipe::Input> inputs_at(std::int64_t sky, std::byte const* input) const {
    auto inputs = skies[sky].maps;
    for (int i = 0; i < maps(); ++i) {
      NumberType const type{pixel_type.kind, pixel_type.bytes, inputs[i].maps.type.swapped};
      inputs[i].maps = maps_at(input + input_bytes() / maps() * i, type);
    }
    return inputs;
  }

  std::int64_t input_bytes() const {
    if (reads_maps(operation())) return maps() * maps_at(nullptr, pixel_type).bytes();
    return (operation() == SkyOperation::alm2map ? alm_at(nullptr) : spectra_at(nullptr)).bytes();
  }
  /// A sky's output ends with its spectra. This counts the bytes of the maps or a_lm before them.
  std::int64_t bytes_before_spectra() const {
    if (operation() == SkyOperation::anafast) return 0;
    return (writes_maps(operation()) ? maps_at(nullptr) : alm_at(nullptr)).bytes();
  }
};

}  // namespace thresher::jobs
