// This looks at the headers of a job's inputs, checks that they fit together, and works out the task.

#include "sht/model.hpp"
#include "sht/task.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/sky/alm_file.hpp>
#include <thresher/io/sky/weights.hpp>
#include <thresher/io/sky/window.hpp>
#include <thresher/sht/beam.hpp>
#include <thresher/sht/covariance.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace thresher::jobs {
namespace {

/// Fills in a task, input by input.
class SkySurvey {
 public:
  explicit SkySurvey(SkyTask& task) : task_(task), options_(task.options) {}

  void look_at_all() {
    for (std::string const& name : options_.inputs) note_file(name);
    task_.skies.resize(std::max<std::size_t>(options_.inputs.size(), 1), {.nested_output = options_.nested_output});
    if (reads_maps(options_.operation)) {
      look_at_maps();
    } else {
      options_.operation == SkyOperation::alm2map ? look_at_alm() : look_at_spectra();
    }
    require(!options_.nested_output || std::has_single_bit(static_cast<unsigned>(task_.nside)),
            io::option_name("nested"), " needs an nside that is a power of 2, not ", task_.nside);
    make_filter();
  }

 private:
  io::InputName note_file(std::string const& name) {
    io::InputName input = io::InputName::parse(name);
    task_.files.push_back(input.file);
    return input;
  }

  void set_band(int usual_lmax, int usual_mmax) {
    task_.band.lmax = options_.lmax >= 0 ? options_.lmax : usual_lmax;
    task_.band.mmax = options_.mmax >= 0 ? options_.mmax : std::min(task_.band.lmax, usual_mmax);
    if (task_.band.lmax > sht::Band::max_degree)
      throw io::Error(first_input_, fmt::format("has lmax {}, beyond the limit of {}; give {}", task_.band.lmax,
                                                sht::Band::max_degree, io::option_name("lmax")));
    require(task_.band.mmax <= task_.band.lmax, io::option_name("mmax"), " is ", task_.band.mmax, ", above lmax ",
            task_.band.lmax);
  }

  /// Throws unless a function of l with `length` values reaches lmax.
  void require_degrees(std::string const& where, char const* what, std::int64_t length) const {
    if (length > task_.band.lmax) return;
    throw io::Error(where, fmt::format("the {} is too short: it ends at l = {}, but lmax is {}; lower {}", what,
                                       length - 1, task_.band.lmax, io::option_name("lmax")));
  }

  void expect_components(std::string const& where, int components) {
    if (first_input_.empty()) {
      first_input_ = where;
      task_.fields = components == 1 ? sht::Fields::scalar : sht::Fields::tqu;
    }
    if (components == task_.components()) return;
    throw io::Error(where, fmt::format("has {} components, but {} has {}; give {}, or run them apart", components,
                                       first_input_, task_.components(), io::option_name("no_pol")));
  }

  void expect_nside(MapReader const& map) {
    if (task_.nside == 0) task_.nside = map.nside;
    if (map.nside == task_.nside) return;
    throw io::Error(
        map.file->where,
        fmt::format("has nside {}, but {} {}", map.nside,
                    first_input_.empty() ? io::option_name("nside") + " is" : first_input_ + " has", task_.nside));
  }

  void look_at_map(MapReader const& map) {
    expect_nside(map);
    if (options_.ordering != Ordering::as_stated && map.rule.nested != (options_.ordering == Ordering::nested))
      task_.notices.push_back(fmt::format("{}: states ORDERING {}, so {} does not apply", map.file->where,
                                          map.file->ordering, io::option_name("ordering")));
    expect_components(map.file->where, map.components());
    std::ranges::copy(map.notices, std::back_inserter(task_.notices));
    if (!map.fits_float()) task_.pixel_type = NumberType::of<double>();
  }

  void look_at_maps() {
    auto const mask = options_.mask.empty() ? std::nullopt : std::optional(MapReader::of_mask(options_));
    auto const second =
        options_.second_map.empty() ? std::nullopt : std::optional(MapReader(options_, options_.second_map));
    for (std::size_t i = 0; i < task_.skies.size(); ++i) {
      MapReader const map(options_, options_.inputs[i]);
      look_at_map(map);
      if (mask) map.expect_coordinates_of(*mask);
      if (second) map.expect_coordinates_of(*second);
      task_.skies[i] = {.maps{{{}, map.rule}},
                        .nested_output = map.rule.nested && writes_maps(options_.operation),
                        .units = map.units,
                        .second_units = (second ? *second : map).units,
                        .coordinates = map.file->coordinates};
      if (second) task_.skies[i].maps.push_back({{}, second->rule});
    }
    if (second) {
      note_file(options_.second_map);
      look_at_map(*second);
      if (mask) second->expect_coordinates_of(*mask);
    }
    if (mask) {
      note_file(options_.mask);
      expect_nside(*mask);
      if (std::size_t const columns = mask->file->names.size(); columns > 1 && options_.mask_column.empty())
        task_.notices.push_back(fmt::format("{}: took the first of {} columns; {} chooses another", mask->file->where,
                                            columns, io::option_name("mask_column")));
    }
    set_band(3 * task_.nside - 1, sht::Band::max_degree);
    auto const weights = [&](std::string const& name, io::sky::Weights kind) {
      return name.empty() ? std::vector<double>() : io::sky::read_weights(note_file(name), kind, task_.nside);
    };
    task_.ring_weights = weights(options_.ring_weights, io::sky::Weights::ring);
    task_.pixel_weights = weights(options_.pixel_weights, io::sky::Weights::pixel);
  }

  void look_at_alm() {
    int lmax = 0;
    int mmax = 0;
    std::optional<double> nside;
    for (std::size_t i = 0; i < task_.skies.size(); ++i) {
      auto const file = io::sky::AlmFile::open(io::InputName::parse(options_.inputs[i]), options_.lmax, options_.mmax);
      if (file->components == 2 && options_.temperature_only)
        throw io::Error(file->where, "has only E and B, but " + io::option_name("no_pol") + " was given");
      if (file->components == 2) task_.notices.push_back(file->where + ": two components, taken as E and B, so T is 0");
      expect_components(file->where, file->components == 1 || options_.temperature_only ? 1 : 3);
      SkyNotes& notes = task_.skies[i];
      notes.units = notes.second_units = io::sky::Units::of_components(
          file->where, std::span(file->units).first(task_.is_polarised() ? file->components : 1));
      notes.coordinates = file->coordinates;
      lmax = std::max(lmax, file->lmax);
      mmax = std::max(mmax, file->mmax);
      if (task_.nside == 0 && nside && file->nside && *file->nside != *nside)
        throw io::Error(file->where, fmt::format("has NSIDE {}, but an input before it {}; give {}", *file->nside,
                                                 *nside, io::option_name("nside")));
      if (!nside) nside = file->nside;
    }
    set_band(lmax, mmax);
    if (task_.nside > 0) return;
    if (!nside || !(*nside >= 1 && *nside <= sht::Grid::max_nside))
      throw io::Error(first_input_, "does not name an nside; give " + io::option_name("nside"));
    task_.nside = static_cast<int>(*nside);
  }

  void look_at_spectra() {
    std::int64_t longest = 0;
    std::vector<io::sky::Spectra> all;
    if (options_.operation == SkyOperation::simulate)
      all.push_back(model_spectra(std::max(options_.lmax, 3 * task_.nside)));
    for (std::string const& name : options_.inputs)
      all.push_back(io::sky::Spectra::of(io::sky::Table::read(io::InputName::parse(name), "cl"), options_.columns,
                                         options_.power));
    for (io::sky::Spectra const& spectra : all) {
      if (options_.temperature_only && !spectra.has_temperature)
        throw io::Error(spectra.where, "has no TT, but " + io::option_name("no_pol") + " was given");
      expect_components(spectra.where, spectra.polarised && !options_.temperature_only ? 3 : 1);
      longest = std::max(longest, std::ssize(spectra.cl[0]));
      if (!spectra.reading.empty())
        task_.notices.push_back(
            fmt::format("{}: read {}, up to l = {}", spectra.where, spectra.reading, spectra.cl[0].size() - 1));
    }
    set_band(static_cast<int>(std::min(3 * std::int64_t{task_.nside}, longest)) - 1, sht::Band::max_degree);
    for (std::size_t i = 0; i < all.size(); ++i) take_spectra(all[i], task_.skies[i]);
  }

  void take_spectra(io::sky::Spectra const& spectra, SkyNotes& notes) const {
    require_degrees(spectra.where, "spectrum", std::ssize(spectra.cl[0]));
    notes.units = notes.second_units = spectra.units;
    for (int s = 0; s < task_.spectra(); ++s)
      std::copy_n(spectra.cl[s].begin(), task_.degrees(), std::back_inserter(notes.power));
    try {
      sht::check_covariance(notes.power, task_.degrees(), "; are its columns named rightly?");
    } catch (std::invalid_argument const& fault) {
      throw io::Error(spectra.where, fault.what());
    }
  }

  void make_filter() {
    if (!options_.fwhm_arcmin && options_.beam.empty() && options_.pixel_window.empty()) return;
    int const degrees = task_.band.lmax + 1;
    task_.filter = sht::gaussian_beam(options_.fwhm_arcmin.value_or(0) * std::numbers::pi / (180 * 60), task_.band.lmax,
                                      task_.fields);
    for (bool const is_of_pixels : {false, true}) {
      std::string const& name = is_of_pixels ? options_.pixel_window : options_.beam;
      if (name.empty()) continue;
      auto const table = io::sky::Table::read(note_file(name), "beam");
      auto const window = io::sky::Window::of(table, task_.is_polarised());
      if (auto const nside = io::sky::nside_of_pixel_window(table, window);
          is_of_pixels && nside && *nside != task_.nside) {
        throw io::Error(table.where,
                        fmt::format("is the pixel window of nside {}, but the map has nside {}; to apply it "
                                    "all the same, give it as {}",
                                    *nside, task_.nside, io::option_name("beam")));
      }
      require_degrees(table.where, "window", std::ssize(window.b.front()));
      if (table.columns.size() > 1) task_.notices.push_back(fmt::format("{}: took {}", table.where, window.reading));
      for (std::size_t i = 0; i < task_.filter.size(); ++i) task_.filter[i] *= window.b[i / degrees][i % degrees];
    }
  }

  SkyTask& task_;
  ShtOptions const& options_;
  std::string first_input_;
};

}  // namespace

SkyTask SkyTask::survey(ShtOptions const& options) {
  SkyTask task{options, options.nside};
  SkySurvey(task).look_at_all();
  return task;
}

}  // namespace thresher::jobs
