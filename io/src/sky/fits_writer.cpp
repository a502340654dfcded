#include <thresher/io/sky/fits_writer.hpp>
#include <thresher/sht/recipe.hpp>

#include <algorithm>
#include <array>

namespace thresher::io::sky {
namespace {

void write_columns(fits::File& file, FitsRows const& rows, std::vector<char const*> const& names, std::int64_t repeat) {
  std::vector<fits::ColumnHeader> columns(rows.units.size());
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c] = {names.at(c), rows.units[c], repeat, rows.type};
  std::int64_t const length = std::ssize(rows.values) / std::ssize(columns);
  file.add_table(columns, length / repeat);
  file.set_keys(rows.keys);
  std::int64_t const block = file.rows_at_once() * repeat;
  for (std::int64_t first = 0; first < length; first += block) {
    for (int c = 0; c < std::ssize(columns); ++c)
      file.write(c, first, rows.values.subspan(c * length + first, std::min(block, length - first)));
  }
}

}  // namespace

void write_maps(fits::File& file, FitsRows rows) {
  std::int64_t const pixels = std::ssize(rows.values) / std::ssize(rows.units);
  rows.keys.insert(rows.keys.end(), {{"PIXTYPE", "HEALPIX"},
                                     {"INDXSCHM", "IMPLICIT"},
                                     {"OBJECT", "FULLSKY"},
                                     {"FIRSTPIX", std::int64_t{0}},
                                     {"LASTPIX", pixels - 1},
                                     {"BAD_DATA", sht::unseen}});
  write_columns(file, rows, {"TEMPERATURE", "Q_POLARISATION", "U_POLARISATION"}, pixels % 1024 == 0 ? 1024 : 1);
}

void write_image(fits::File& file, FitsRows rows, sht::CarGeometry const& geometry) {
  std::vector<std::int64_t> shape{std::ssize(rows.units), geometry.latitude.length, geometry.longitude.length};
  if (rows.units.size() == 1) {
    shape.erase(shape.begin());
  } else {
    rows.keys.insert(rows.keys.end(), {{"CTYPE3", "STOKES"}, {"CRPIX3", 1.0}, {"CRVAL3", 1.0}, {"CDELT3", 1.0}});
  }
  // An image has only one standard key for its unit.
  if (rows.units.front() != rows.units.back()) {
    rows.keys.insert(rows.keys.end(), {{"UNIT1", rows.units[0]}, {"UNIT2", rows.units[1]}, {"UNIT3", rows.units[2]}});
  } else if (!rows.units.front().empty()) {
    rows.keys.emplace_back("BUNIT", rows.units.front());
  }
  // The keys come first, since a header that grows later would move all the data.
  file.set_keys(rows.keys);
  file.make_image(shape, rows.type);
  file.write_image(rows.values);
}

fits::Keys keys_of(sht::CarGeometry const& geometry) {
  auto const& [x, y] = geometry;
  return {{"CTYPE1", x.type},
          {"CRPIX1", x.reference_pixel},
          {"CRVAL1", x.reference_value},
          {"CDELT1", x.step},
          {"CUNIT1", "deg"},
          {"CTYPE2", y.type},
          {"CRPIX2", y.reference_pixel},
          {"CRVAL2", y.reference_value},
          {"CDELT2", y.step},
          {"CUNIT2", "deg"}};
}

void write_spectra(fits::File& file, FitsRows const& rows) {
  write_columns(file, rows, {"TEMPERATURE", "GRADIENT", "CURL", "G-T", "C-G", "C-T"}, 1);
}

void write_alm(fits::File& file, FitsRows const& rows, int lmax, int mmax) {
  auto value = rows.values.begin();
  for (std::string const& unit : rows.units) {
    file.add_table({{"INDEX", "l*l+l+m+1", 1, 'J'}, {"REAL", unit, 1, rows.type}, {"IMAG", unit, 1, rows.type}},
                   std::ssize(rows.values) / 2 / std::ssize(rows.units));
    file.set_keys(rows.keys);
    auto const block = static_cast<int>(file.rows_at_once());
    std::int64_t written = 0;
    for (int m = 0; m <= mmax; ++m) {
      for (int first = m; first <= lmax; first += block) {
        std::array<std::vector<double>, 3> columns;
        for (int l = first; l < std::min(first + block, lmax + 1); ++l) {
          columns[0].push_back(l * l + l + m + 1);
          columns[1].push_back(*value++);
          columns[2].push_back(*value++);
        }
        for (int c = 0; c < 3; ++c) file.write(c, written, columns[c]);
        written += std::ssize(columns[0]);
      }
    }
  }
}

}  // namespace thresher::io::sky
