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
    if (options_.car_arcmin) task_.geometry = sht::CarGeometry::full_sky(*options_.car_arcmin);
    if (!options_.like.empty()) {
      note_file(options_.like);
      expect_grid({{.columns{"0"}, .ordering = Ordering::ring}, options_.like});
    }
    if (reads_maps(options_.operation)) {
      look_at_maps();
    } else {
      options_.operation == SkyOperation::alm2map ? look_at_alm() : look_at_spectra();
    }
    grid();
    require(!options_.nested_output || std::has_single_bit(static_cast<unsigned>(task_.nside)),
            io::option_name("nested"), " needs an nside that is a power of 2, not ", task_.nside);
    task_.filter = filter_of(options_.fwhm_arcmin, options_.beam);
    DecoupleOptions const& more = options_.decoupling;
    if (more.second_fwhm_arcmin || !more.second_beam.empty())
      task_.second_filter = filter_of(more.second_fwhm_arcmin, more.second_beam);
  }

 private:
  sht::Grid const& grid() {
    if (task_.grid) return *task_.grid;
    if (!task_.geometry) return task_.grid.emplace(sht::Grid::healpix(task_.nside));
    auto const refuse = [&](bool is_given, std::string const& what) {
      require(!is_given, what, " is only for HEALPix maps, and not for CAR");
    };
    refuse(options_.operation == SkyOperation::decouple, "decouple");
    refuse(options_.nested_output, io::option_name("nested"));
    refuse(!options_.ring_weights.empty(), io::option_name("ring_weights"));
    refuse(!options_.pixel_weights.empty(), io::option_name("pixel_weights"));
    refuse(!options_.pixel_window.empty(), io::option_name("pixel_window"));
    return task_.grid.emplace(sht::Grid::car(*task_.geometry));
  }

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

  void expect_grid(MapReader const& map) {
    auto const& own = map.file->geometry;
    if (task_.nside == 0 && !task_.geometry) {
      task_.nside = map.nside;
      task_.geometry = own;
    }
    if (own && task_.geometry ? own->has_pixels_of(*task_.geometry) : map.nside == task_.nside) return;
    std::string const other = first_input_.empty() ? io::option_name("nside") + " is" : first_input_ + " has";
    if (own && task_.geometry) throw io::Error(map.file->where, "has another CAR geometry than " + other);
    throw io::Error(map.file->where,
                    fmt::format("has {}, but {} {}", own ? "a CAR grid" : fmt::format("nside {}", map.nside), other,
                                task_.geometry ? "a CAR grid" : std::to_string(task_.nside)));
  }

  /// Gives the output its coordinates too.
  void set_rotation(MapReader const& map, SkyNotes& notes) const {
    notes.coordinates = options_.to_frame;
    if (auto const& degrees = options_.euler_degrees; !degrees.empty()) {
      constexpr double degree = std::numbers::pi / 180;
      notes.rotation = {degrees.at(0) * degree, degrees.at(1) * degree, degrees.at(2) * degree};
      return;
    }
    char const stated = frame_named(map.file->coordinates);
    char const from = options_.from_frame.empty() ? stated : options_.from_frame.front();
    if (from == 0)
      throw io::Error(map.file->where, "has no COORDSYS of G, E or C; give " + io::option_name("from_coords"));
    if (stated != 0 && stated != from)
      task_.notices.push_back(
          fmt::format("{}: states the coordinates {}, but was taken to be in {}", map.file->where, stated, from));
    notes.rotation = sht::EulerAngles::between(from, options_.to_frame.at(0));
  }

  void look_at_map(MapReader const& map) {
    expect_grid(map);
    if (map.nside > 0 && options_.ordering != Ordering::as_stated &&
        map.rule.nested != (options_.ordering == Ordering::nested))
      task_.notices.push_back(fmt::format("{}: states ORDERING {}, so {} does not apply", map.file->where,
                                          map.file->ordering, io::option_name("ordering")));
    expect_components(map.file->where, map.components());
    std::ranges::copy(map.notices, std::back_inserter(task_.notices));
    if (!map.fits_float()) task_.pixel_type = NumberType::of<double>();
  }

  std::vector<MapReader> open_masks() {
    DecoupleOptions const& more = options_.decoupling;
    std::vector<MapReader> masks;
    for (std::string const& name :
         {options_.mask, more.polarisation_mask, more.second_mask, more.second_polarisation_mask}) {
      if (name.empty()) continue;
      masks.push_back(open_mask(options_, name));
      note_file(name);
    }
    return masks;
  }

  void look_at_maps() {
    auto const masks = open_masks();
    auto const second =
        options_.second_map.empty() ? std::nullopt : std::optional(MapReader(options_, options_.second_map));
    for (std::size_t i = 0; i < task_.skies.size(); ++i) {
      MapReader const map(options_, options_.inputs[i]);
      look_at_map(map);
      for (MapReader const& mask : masks) map.expect_coordinates_of(mask);
      if (second) map.expect_coordinates_of(*second);
      task_.skies[i] = {.maps{{{}, map.rule}},
                        .nested_output = map.rule.nested && writes_maps(options_.operation),
                        .units = map.units,
                        .second_units = (second ? *second : map).units,
                        .coordinates = map.file->coordinates};
      if (second) task_.skies[i].maps.push_back({{}, second->rule});
      if (options_.operation == SkyOperation::rotate) set_rotation(map, task_.skies[i]);
    }
    if (second) {
      note_file(options_.second_map);
      look_at_map(*second);
    }
    for (MapReader const& mask : masks) {
      if (second) second->expect_coordinates_of(mask);
      expect_grid(mask);
      if (std::size_t const columns = mask.file->names.size(); columns > 1 && options_.mask_column.empty())
        task_.notices.push_back(fmt::format("{}: took the first of {} columns; {} chooses another", mask.file->where,
                                            columns, io::option_name("mask_column")));
    }
    set_band(grid().usual_lmax(), sht::Band::max_degree);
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
      if (task_.nside == 0 && !task_.geometry && nside && file->nside && *file->nside != *nside)
        throw io::Error(file->where, fmt::format("has NSIDE {}, but an input before it {}; give {}", *file->nside,
                                                 *nside, io::option_name("nside")));
      if (!nside) nside = file->nside;
    }
    set_band(lmax, mmax);
    if (task_.nside > 0 || task_.geometry) return;
    if (!nside || !(*nside >= 1 && *nside <= sht::Grid::max_nside))
      throw io::Error(first_input_, "does not name an nside; give " + io::option_name("nside"));
    task_.nside = static_cast<int>(*nside);
  }

  void look_at_spectra() {
    std::int64_t longest = 0;
    std::vector<io::sky::Spectra> all;
    if (options_.operation == SkyOperation::simulate)
      all.push_back(model_spectra(std::max(options_.lmax, grid().usual_lmax() + 1)));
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
    set_band(static_cast<int>(std::min<std::int64_t>(grid().usual_lmax() + 1, longest)) - 1, sht::Band::max_degree);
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

  /// The pixel window multiplies either map's beam.
  std::vector<double> filter_of(std::optional<double> fwhm_arcmin, std::string const& beam) {
    if (!fwhm_arcmin && beam.empty() && options_.pixel_window.empty()) return {};
    int const degrees = task_.band.lmax + 1;
    auto filter =
        sht::gaussian_beam(std::min(fwhm_arcmin.value_or(0) * std::numbers::pi / (180 * 60), 2 * std::numbers::pi),
                           task_.band.lmax, task_.fields);
    for (bool const is_of_pixels : {false, true}) {
      std::string const& name = is_of_pixels ? options_.pixel_window : beam;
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
      for (std::size_t i = 0; i < filter.size(); ++i) filter[i] *= window.b[i / degrees][i % degrees];
    }
    return filter;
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
