// This file reads the maps, a_lm or spectra of a task's skies.

#include "sht/task.hpp"

#include <thresher/io/sky/alm_file.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::jobs {
namespace {

void read_maps(SkyTask& task, std::int64_t sky, std::byte* input) {
  auto const inputs = task.inputs_at(sky, input);
  for (int i = 0; i < task.maps(); ++i) {
    MapReader const map(task.options, task.name_of_map(sky, i));
    if (map.file->pixels != task.pixels() || map.components() != task.components() ||
        map.rule.nested != inputs[i].preparation.nested || (task.pixel_type.fits_float() && !map.fits_float()))
      throw io::Error(map.file->where, "changed while it was being read");
    task.skies[sky].maps[i].maps.type = map.read(inputs[i].maps);
  }
}

void read_alm(SkyTask const& task, std::int64_t sky, std::span<double> input) {
  ShtOptions const& options = task.options;
  auto const file = io::sky::AlmFile::open(io::InputName::parse(options.inputs[sky]), options.lmax, options.mmax);
  std::ranges::fill(input, 0);
  int const first_row = file->components == 2 ? 1 : 0;
  for (int row = first_row; row < std::min(task.components(), first_row + file->components); ++row) {
    file->read(row - first_row, [&](int l, int m, std::complex<double> value) {
      if (l > task.band.lmax || m > task.band.mmax) return;
      std::int64_t const place = 2 * (row * task.band.size() + task.band.index(l, m));
      input[place] = value.real();
      input[place + 1] = m == 0 ? 0 : value.imag();
    });
  }
}

}  // namespace

void SkyTask::read(std::int64_t sky, std::span<std::byte> input) {
  if (reads_maps(operation())) return read_maps(*this, sky, input.data());
  std::span const values(reinterpret_cast<double*>(input.data()), input.size() / sizeof(double));
  if (operation() == SkyOperation::alm2map) return read_alm(*this, sky, values);
  std::ranges::copy(skies[sky].power, values.begin());
}

io::Error SkyTask::error_for(std::int64_t sky, sht::NotFinite const& fault, std::string const& remedy) const {
  MapReader const map(options, name_of_map(sky, fault.input));
  return {map.file->where,
          fmt::format("pixel {} of column '{}' is NaN or infinite, as are {} after it; {}", fault.first % pixels(),
                      map.name_of_row(fault.first / pixels()), fault.count - 1, remedy)};
}

std::span<double const> SkyTask::mask(bool nested) {
  std::vector<double>& weights = masks[nested ? 1 : 0];
  if (weights.empty() && !options.mask.empty()) weights = MapReader::of_mask(options).as_mask(nested);
  return weights;
}

}  // namespace thresher::jobs
