#include "sht/map_sums.hpp"
#include "sht/model.hpp"
#include "sht/reader.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/sky/alm_file.hpp>
#include <thresher/sht/covariance.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::jobs {

MapReader open_map(ShtOptions const& options, std::string const& name) {
  return {name, options.columns, options.ordering, options.temperature_only};
}

MapReader open_mask(ShtOptions const& options) {
  return {options.mask, {options.mask_column.empty() ? "0" : options.mask_column}, options.ordering, false};
}

io::sky::Spectra open_spectra(SkyTask const& task, std::int64_t sky) {
  ShtOptions const& options = task.options;
  if (options.operation == SkyOperation::simulate) return model_spectra(std::max(options.lmax, 3 * task.nside));
  return io::sky::Spectra::of(io::sky::Table::read(io::InputName::parse(options.inputs[sky]), "cl"), options.columns,
                              options.power);
}

void require_degrees(std::string const& where, char const* what, std::size_t length, int lmax) {
  if (length > static_cast<std::size_t>(lmax)) return;
  throw io::Error(where, fmt::format("the {} is too short: it ends at l = {}, but lmax is {}; lower {}", what,
                                     length - 1, lmax, io::option_name("lmax")));
}

void take_spectra(io::sky::Spectra const& spectra, SkyTask const& task, std::span<double> power) {
  require_degrees(spectra.where, "spectrum", spectra.cl[0].size(), task.band.lmax);
  std::size_t const degrees = task.band.lmax + 1;
  for (std::size_t i = 0; i < power.size(); ++i) power[i] = spectra.cl[i / degrees][i % degrees];
  try {
    sht::check_covariance(power, degrees, "; are its columns named rightly?");
  } catch (std::invalid_argument const& fault) {
    throw io::Error(spectra.where, fault.what());
  }
}

SkySums SkyReader::read(std::int64_t sky, std::span<std::byte> input) {
  if (reads_maps(task_.operation())) return read_maps(sky, input.data());
  std::span const values(reinterpret_cast<double*>(input.data()), input.size() / sizeof(double));
  task_.operation() == SkyOperation::alm2map ? read_alm(sky, values)
                                             : take_spectra(open_spectra(task_, sky), task_, values);
  return {};
}

std::vector<sht::Recipe::Input> SkyReader::maps_in(std::int64_t sky, std::byte const* input,
                                                   SkySums const& sums) const {
  std::vector<sht::Recipe::Input> inputs;
  for (int i = 0; i < task_.maps(); ++i) {
    inputs.push_back({task_.maps_at(input + task_.input_bytes() / task_.maps() * i, task_.pixel_type),
                      task_.skies[sky].preparations[i]});
    inputs.back().preparation.monopole = sums.monopoles.at(i);
  }
  return inputs;
}

std::span<double const> SkyReader::mask(bool nested) {
  std::vector<double>& weights = masks_[nested ? 1 : 0];
  if (weights.empty() && !task_.options.mask.empty()) weights = open_mask(task_.options).as_mask(nested);
  return weights;
}

SkySums SkyReader::read_maps(std::int64_t sky, std::byte* input) {
  SkySums sums;
  auto const inputs = maps_in(sky, input, sums);
  for (int i = 0; i < task_.maps(); ++i) {
    MapReader const map = open_map(task_.options, task_.name_of_map(sky, i));
    if (map.nside() != task_.nside || map.components() != task_.components() ||
        map.nested() != inputs[i].preparation.nested || (task_.pixel_type.fits_float() && !map.fits_float()))
      throw io::Error(map.file().where, "changed while it was being read");
    map.read(inputs[i].maps);
    if (task_.options.remove_monopole) sums.monopoles.at(i) = monopole_of(inputs[i], mask(map.nested()));
  }
  sums.sky_fractions = sky_fractions(inputs, mask(inputs.front().preparation.nested));
  return sums;
}

void SkyReader::read_alm(std::int64_t sky, std::span<double> input) const {
  ShtOptions const& options = task_.options;
  auto const file = io::sky::AlmFile::open(io::InputName::parse(options.inputs[sky]), options.lmax, options.mmax);
  std::ranges::fill(input, 0);
  int const first_row = file->components == 2 ? 1 : 0;
  for (int row = first_row; row < std::min(task_.components(), first_row + file->components); ++row) {
    file->read(row - first_row, [&](int l, int m, std::complex<double> value) {
      if (l > task_.band.lmax || m > task_.band.mmax) return;
      std::int64_t const place = 2 * (row * task_.band.size() + task_.band.index(l, m));
      input[place] = value.real();
      input[place + 1] = m == 0 ? 0 : value.imag();
    });
  }
}

}  // namespace thresher::jobs
