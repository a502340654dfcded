#include "sht/inputs.hpp"
#include "sht/model.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/sky/alm_file.hpp>
#include <thresher/io/sky/weights.hpp>
#include <thresher/io/sky/window.hpp>
#include <thresher/sht/beam.hpp>
#include <thresher/sht/detail/covariance.hpp>
#include <thresher/sht/detail/healpix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace thresher::jobs {
namespace {

using io::InputName;
using io::sky::AlmFile;
using io::sky::Spectra;
using io::sky::Table;

void require_degrees(std::string const& where, char const* what, std::size_t length, int lmax) {
  if (length > static_cast<std::size_t>(lmax)) return;
  throw io::Error(where, fmt::format("the {} is too short: it ends at l = {}, but lmax is {}; lower --lmax", what,
                                     length - 1, lmax));
}

/// Fills `power` with the spectra that `task` needs, as [spectrum, l]. Throws unless a sky can be drawn from them.
void take_spectra(Spectra const& spectra, SkyTask const& task, std::span<double> power) {
  require_degrees(spectra.where, "spectrum", spectra.cl[0].size(), task.band.lmax);
  std::size_t const degrees = task.band.lmax + 1;
  for (std::size_t i = 0; i < power.size(); ++i) power[i] = spectra.cl[i / degrees][i % degrees];
  try {
    detail::check_covariance(power, degrees, "; are its columns named rightly?");
  } catch (std::invalid_argument const& fault) {
    throw io::Error(spectra.where, fault.what());
  }
}

/// The mean product of two maps' weights in one row. `mask` is in the first one's order; it and `hidden` may be empty.
double sky_fraction(int nside, std::vector<double> const& mask, int row, std::array<std::vector<bool> const*, 2> hidden,
                    std::array<bool, 2> nested) {
  int const pixels = 12 * nside * nside;
  int const order = std::countr_zero(static_cast<unsigned>(nside));
  long double sum = 0;
  for (int p = 0; p < pixels; ++p) {
    int const ring = nested[0] == nested[1] ? p : detail::ring_from_nested(order, p);
    auto const is_hidden = [&](int i) {
      return !hidden[i]->empty() && (*hidden[i])[std::int64_t{row} * pixels + (nested[i] ? p : ring)];
    };
    double const weight = mask.empty() ? 1 : mask[nested[0] ? p : ring];
    sum += is_hidden(0) || is_hidden(1) ? 0 : weight * weight;
  }
  return static_cast<double>(sum / pixels);
}

}  // namespace

SkyInputs::SkyInputs(ShtOptions const& options) : task{options.operation, options.nside}, options_(options) {
  for (std::string const& name : options.inputs) note_file(name);
  task.seed = options.seed;
  task.skies.resize(std::max<std::size_t>(options.inputs.size(), 1), {{}, options.nested_output});
  if (reads_maps(task.operation)) {
    look_at_maps();
  } else {
    task.operation == SkyOperation::alm2map ? look_at_alm() : look_at_spectra();
  }
  if (options.nested_output && !std::has_single_bit(static_cast<unsigned>(task.nside))) {
    throw std::invalid_argument(fmt::format("--nested needs an nside that is a power of 2, not {}", task.nside));
  }
  make_filter();
}

InputName SkyInputs::note_file(std::string const& name) {
  InputName input = InputName::parse(name);
  files.push_back(input.file);
  return input;
}

void SkyInputs::set_band(int usual_lmax, int usual_mmax) {
  task.band.lmax = options_.lmax >= 0 ? options_.lmax : usual_lmax;
  task.band.mmax = options_.mmax >= 0 ? options_.mmax : std::min(task.band.lmax, usual_mmax);
  if (task.band.lmax > sht::Band::max_degree)
    throw io::Error(first_input_, fmt::format("has lmax {}, beyond the limit of {}; give --lmax", task.band.lmax,
                                              sht::Band::max_degree));
  if (task.band.mmax > task.band.lmax)
    throw std::invalid_argument(fmt::format("--mmax is {}, above lmax {}", task.band.mmax, task.band.lmax));
}

void SkyInputs::expect_components(std::string const& where, int components) {
  if (first_input_.empty()) {
    first_input_ = where;
    task.components = components;
  }
  if (components == task.components) return;
  throw io::Error(where, fmt::format("has {} components, but {} has {}; give --no-pol, or run them apart", components,
                                     first_input_, task.components));
}

MapReader SkyInputs::open_map(std::string const& name) const {
  return {name, options_.columns, options_.ordering, options_.temperature_only};
}

MapReader SkyInputs::open_mask() const {
  return {options_.mask, {options_.mask_column.empty() ? "0" : options_.mask_column}, options_.ordering, false};
}

void SkyInputs::look_at_maps() {
  auto const expect_nside = [&](MapReader const& map) {
    if (task.nside == 0) task.nside = map.nside();
    if (map.nside() != task.nside)
      throw io::Error(map.file().where,
                      fmt::format("has nside {}, but {} {}", map.nside(),
                                  first_input_.empty() ? "--nside is" : first_input_ + " has", task.nside));
  };
  auto const mask = options_.mask.empty() ? std::nullopt : std::optional(open_mask());
  auto const second = options_.second_map.empty() ? std::nullopt : std::optional(open_map(options_.second_map));
  auto const look_at = [&](std::string const& name) {
    MapReader const map = open_map(name);
    expect_nside(map);
    if (options_.ordering != Ordering::as_stated && map.nested() != (options_.ordering == Ordering::nested))
      notices.push_back(
          fmt::format("{}: states ORDERING {}, so --ordering does not apply", map.file().where, map.file().ordering));
    expect_components(map.file().where, map.components());
    std::ranges::copy(map.notices(), std::back_inserter(notices));
    if (mask) map.expect_coordinates_of(*mask);
    if (second) map.expect_coordinates_of(*second);
    return map.nested();
  };
  for (std::size_t i = 0; i < task.skies.size(); ++i) {
    bool const nested = look_at(options_.inputs[i]);
    task.skies[i] = {{nested}, nested && writes_maps(task.operation)};
  }
  if (!options_.second_map.empty()) {
    note_file(options_.second_map);
    task.maps = 2;
    bool const nested = look_at(options_.second_map);
    for (auto& sky : task.skies) sky.nested_inputs.push_back(nested);
  }
  if (mask) {
    note_file(options_.mask);
    expect_nside(*mask);
    if (std::size_t const columns = mask->file().names.size(); columns > 1 && options_.mask_column.empty())
      notices.push_back(
          fmt::format("{}: took the first of {} columns; --mask-column chooses another", mask->file().where, columns));
  }
  set_band(3 * task.nside - 1, sht::Band::max_degree);
  auto const weights = [&](std::string const& name, io::sky::Weights kind) {
    return name.empty() ? std::vector<double>() : io::sky::read_weights(note_file(name), kind, task.nside);
  };
  task.ring_weights = weights(options_.ring_weights, io::sky::Weights::ring);
  task.pixel_weights = weights(options_.pixel_weights, io::sky::Weights::pixel);
  task.iterations = task.pixel_weights.empty() ? options_.iterations : 0;
  if (options_.tolerance) task.least_squares = {*options_.tolerance, options_.max_iterations};
}

void SkyInputs::look_at_alm() {
  int lmax = 0;
  int mmax = 0;
  std::optional<double> nside;
  for (std::string const& name : options_.inputs) {
    auto const file = AlmFile::open(InputName::parse(name), options_.lmax, options_.mmax);
    if (file->components == 2 && options_.temperature_only)
      throw io::Error(file->where, "has only E and B, but --no-pol was given");
    if (file->components == 2) notices.push_back(file->where + ": two components, taken as E and B, so T is 0");
    expect_components(file->where, file->components == 1 || options_.temperature_only ? 1 : 3);
    lmax = std::max(lmax, file->lmax);
    mmax = std::max(mmax, file->mmax);
    if (task.nside == 0 && nside && file->nside && *file->nside != *nside)
      throw io::Error(file->where,
                      fmt::format("has NSIDE {}, but an input before it {}; give --nside", *file->nside, *nside));
    if (!nside) nside = file->nside;
  }
  set_band(lmax, mmax);
  if (task.nside > 0) return;
  if (!nside || !(*nside >= 1 && *nside <= sht::Grid::max_nside))
    throw io::Error(first_input_, "does not name an nside; give --nside");
  task.nside = static_cast<int>(*nside);
}

Spectra SkyInputs::open_spectra(std::int64_t sky) const {
  if (task.operation == SkyOperation::simulate) return model_spectra(std::max(options_.lmax, 3 * task.nside));
  return Spectra::of(Table::read(InputName::parse(options_.inputs[sky]), "cl"), options_.columns, options_.power);
}

void SkyInputs::look_at_spectra() {
  std::int64_t longest = 0;
  for (std::int64_t sky = 0; sky < std::ssize(task.skies); ++sky) {
    Spectra const spectra = open_spectra(sky);
    if (options_.temperature_only && !spectra.has_temperature)
      throw io::Error(spectra.where, "has no TT, but --no-pol was given");
    expect_components(spectra.where, spectra.polarised && !options_.temperature_only ? 3 : 1);
    longest = std::max(longest, std::ssize(spectra.cl[0]));
    if (!spectra.reading.empty())
      notices.push_back(
          fmt::format("{}: read {}, up to l = {}", spectra.where, spectra.reading, spectra.cl[0].size() - 1));
  }
  set_band(static_cast<int>(std::min(3 * std::int64_t{task.nside}, longest)) - 1, sht::Band::max_degree);
  std::vector<double> power(task.input_size());
  for (std::int64_t sky = 0; sky < std::ssize(task.skies); ++sky) take_spectra(open_spectra(sky), task, power);
}

void SkyInputs::make_filter() {
  if (!options_.fwhm_arcmin && options_.beam.empty() && options_.pixel_window.empty()) return;
  int const degrees = task.band.lmax + 1;
  task.filter = sht::gaussian_beam(options_.fwhm_arcmin.value_or(0) * std::numbers::pi / (180 * 60), task.band.lmax,
                                   task.components == 1 ? sht::Fields::scalar : sht::Fields::tqu);
  for (bool const is_of_pixels : {false, true}) {
    std::string const& name = is_of_pixels ? options_.pixel_window : options_.beam;
    if (name.empty()) continue;
    Table const table = Table::read(note_file(name), "beam");
    auto const window = io::sky::Window::of(table, task.components == 3);
    if (auto const nside = io::sky::nside_of_pixel_window(table, window);
        is_of_pixels && nside && *nside != task.nside) {
      throw io::Error(table.where, fmt::format("is the pixel window of nside {}, but the map has nside {}; to apply it "
                                               "all the same, give it as --beam",
                                               *nside, task.nside));
    }
    require_degrees(table.where, "window", window.b.front().size(), task.band.lmax);
    if (table.columns.size() > 1) notices.push_back(fmt::format("{}: took {}", table.where, window.reading));
    for (std::size_t i = 0; i < task.filter.size(); ++i) task.filter[i] *= window.b[i / degrees][i % degrees];
  }
}

SkyNotes SkyInputs::read_maps(std::int64_t sky, std::span<double> input) {
  SkyNotes notes;
  std::int64_t const pixels = task.pixels();
  std::vector<std::vector<bool>> hidden;
  std::vector<bool> const& nested = task.skies[sky].nested_inputs;
  for (int i = 0; i < task.maps; ++i) {
    MapReader const map = open_map(i == 0 ? options_.inputs[sky] : options_.second_map);
    if (map.nside() != task.nside || map.components() != task.components || map.nested() != nested[i])
      throw io::Error(map.file().where, "changed while it was being read");
    std::vector<double>& mask = masks_[nested[i] ? 1 : 0];
    if (mask.empty() && !options_.mask.empty()) mask = open_mask().as_mask(nested[i]);
    hidden.push_back(map.read(options_, mask, input.subspan(pixels * task.components * i, pixels * task.components)));
    if (i == 0) notes = {map.units(), {}, map.file().coordinates, map.is_iau(), map.has_temperature(), {}, {}};
    notes.second_units = map.units();
  }
  if (!options_.mask.empty() || !hidden.front().empty() || !hidden.back().empty()) {
    for (int row = 0; row < std::min(task.components, 2); ++row) {
      notes.sky_fractions.push_back(sky_fraction(task.nside, masks_[nested.front() ? 1 : 0], row,
                                                 {&hidden.front(), &hidden.back()}, {nested.front(), nested.back()}));
    }
  }
  if (task.operation == SkyOperation::smooth) notes.hidden = std::move(hidden.front());
  return notes;
}

SkyNotes SkyInputs::read_alm(std::int64_t sky, std::span<double> input) const {
  auto const file = AlmFile::open(InputName::parse(options_.inputs[sky]), options_.lmax, options_.mmax);
  std::ranges::fill(input, 0);
  int const first_row = file->components == 2 ? 1 : 0;
  for (int row = first_row; row < std::min(task.components, first_row + file->components); ++row) {
    file->read(row - first_row, [&](int l, int m, std::complex<double> value) {
      if (l > task.band.lmax || m > task.band.mmax) return;
      std::int64_t const place = 2 * (row * task.band.size() + task.band.index(l, m));
      input[place] = value.real();
      input[place + 1] = m == 0 ? 0 : value.imag();
    });
  }
  auto const units = io::sky::Units::of_components(
      file->where, std::span(file->units).first(task.components == 1 ? 1 : file->components));
  return {units, units, file->coordinates, false, true, {}, {}};
}

SkyNotes SkyInputs::read(std::int64_t sky, std::span<double> input) {
  if (reads_maps(task.operation)) return read_maps(sky, input);
  if (task.operation == SkyOperation::alm2map) return read_alm(sky, input);
  Spectra const spectra = open_spectra(sky);
  take_spectra(spectra, task, input);
  return {spectra.units, spectra.units, {}, false, true, {}, {}};
}

}  // namespace thresher::jobs
