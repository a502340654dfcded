#include <thresher/io/sky/fits_writer.hpp>
#include <thresher/io/sky/map_file.hpp>

#include <algorithm>
#include <array>

namespace thresher::io::sky {

FitsWriter::FitsWriter(OutputFile const& output, Keys const& keys, bool float32)
    : file_(fits::File::create(output)), type_(float32 ? 'E' : 'D') {
  set_keys(keys);
}

void FitsWriter::set_keys(Keys const& keys) {
  for (auto const& [name, value] : keys) file_.set_key(name, value);
}

void FitsWriter::add_table(Contents const& contents, std::vector<char const*> const& names, std::int64_t repeat) {
  std::vector<fits::ColumnHeader> columns(contents.units.size());
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c] = {names.at(c), contents.units[c], repeat, type_};
  std::int64_t const length = std::ssize(contents.values) / std::ssize(columns);
  file_.add_table(columns, length / repeat);
  set_keys(contents.keys);
  std::int64_t const block = file_.rows_at_once() * repeat;
  for (std::int64_t first = 0; first < length; first += block) {
    for (int c = 0; c < std::ssize(columns); ++c)
      file_.write(c, first, contents.values.subspan(c * length + first, std::min(block, length - first)));
  }
}

void FitsWriter::maps(Contents contents) {
  std::int64_t const pixels = std::ssize(contents.values) / std::ssize(contents.units);
  contents.keys.insert(contents.keys.end(), {{"PIXTYPE", "HEALPIX"},
                                             {"INDXSCHM", "IMPLICIT"},
                                             {"OBJECT", "FULLSKY"},
                                             {"FIRSTPIX", std::int64_t{0}},
                                             {"LASTPIX", pixels - 1},
                                             {"BAD_DATA", unseen}});
  add_table(contents, {"TEMPERATURE", "Q_POLARISATION", "U_POLARISATION"}, pixels % 1024 == 0 ? 1024 : 1);
}

void FitsWriter::spectra(Contents const& contents) {
  add_table(contents, {"TEMPERATURE", "GRADIENT", "CURL", "G-T", "C-G", "C-T"}, 1);
}

void FitsWriter::alm(Contents const& contents, int lmax, int mmax) {
  auto value = contents.values.begin();
  for (std::string const& unit : contents.units) {
    file_.add_table({{"INDEX", "l*l+l+m+1", 1, 'J'}, {"REAL", unit, 1, type_}, {"IMAG", unit, 1, type_}},
                    std::ssize(contents.values) / 2 / std::ssize(contents.units));
    set_keys(contents.keys);
    auto const block = static_cast<int>(file_.rows_at_once());
    std::int64_t written = 0;
    for (int m = 0; m <= mmax; ++m) {
      for (int first = m; first <= lmax; first += block) {
        std::array<std::vector<double>, 3> columns;
        for (int l = first; l < std::min(first + block, lmax + 1); ++l) {
          columns[0].push_back(l * l + l + m + 1);
          columns[1].push_back(*value++);
          columns[2].push_back(*value++);
        }
        for (int c = 0; c < 3; ++c) file_.write(c, written, columns[c]);
        written += std::ssize(columns[0]);
      }
    }
  }
}

}  // namespace thresher::io::sky
