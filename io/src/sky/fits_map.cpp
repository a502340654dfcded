// This file reads HEALPix maps from FITS tables, and tells those from the images of CAR maps.

#include "sky/map_readers.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/io/sky/format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::io::sky {
namespace {

/// Reads one FITS table, which has a value for every pixel, or lists its pixels in its first column.
class FitsMap : public MapFile {
 public:
  explicit FitsMap(fits::File file) : file_(std::move(file)) {
    where = file_.where();
    columns_ = file_.columns();
    nside = file_.number_key("NSIDE");
    ordering = file_.text_key("ORDERING");
    polarisation_convention = file_.text_key("POLCCONV");
    coordinates = file_.text_key("COORDSYS");
    bad_value = file_.number_key("BAD_DATA").value_or(sht::unseen);
    std::string const scheme = lowercase(file_.text_key("INDXSCHM"));
    bool const has_pixels =
        !columns_.empty() && plain_name(columns_.front().name).starts_with("pix") && columns_.front().type == 'J';
    partial_ =
        scheme == "explicit" || (scheme.empty() && (has_pixels || lowercase(file_.text_key("OBJECT")) == "partial"));
    for (std::size_t c = partial_ ? 1 : 0; c < columns_.size(); ++c) {
      names.push_back(columns_[c].name);
      units.push_back(columns_[c].unit);
      fit_float.push_back(columns_[c].type == 'E');
    }
    if (names.empty()) throw Error(where, "has no column of values");
    auto const numbers = std::ranges::find_if(columns_, [](auto const& column) { return column.type != 'A'; });
    repeat_ = numbers == columns_.end() ? 1 : numbers->repeat;
    if (!partial_ && numbers != columns_.end()) first_numbers = static_cast<int>(numbers - columns_.begin());
    pixels = file_.rows() * repeat_;
    stored_ = pixels;
    if (file_.has_copied_sum())
      notices.push_back(where + ": its DATASUM was copied from another file's header, so it was not checked");
    if (!partial_) return;
    // A last row of many values may be filled up.
    if (double const observed = file_.number_key("OBS_NPIX").value_or(0);
        observed > static_cast<double>(stored_ - repeat_) && observed < static_cast<double>(stored_))
      stored_ = std::llround(observed);
    if (!nside || !(*nside >= 1 && *nside <= 1 << 29)) throw Error(where, "is a partial map, and needs a valid NSIDE");
    pixels = 12 * std::llround(*nside) * std::llround(*nside);
  }

  void read(std::vector<int> const& chosen, Array const& out, int threads) const override {
    int const skipped = partial_ ? 1 : 0;
    for (int const c : chosen) {
      if (columns_[c + skipped].type != 'A' && columns_[c + skipped].repeat == repeat_) continue;
      throw Error(where,
                  fmt::format("its column '{}' does not hold one number for each pixel", columns_[c + skipped].name));
    }
    file_.check_sum(threads);
    if (auto const table = plain_table(chosen)) return table->read(out, threads);
    with_pixels(out, [&](auto values) { read_rows(chosen, values); });
  }

  std::optional<NumberType> stored_type(std::vector<int> const& chosen) const override {
    auto const table = plain_table(chosen);
    return table ? table->stored_type() : std::nullopt;
  }

 private:
  std::optional<fits::PlainTable> plain_table(std::vector<int> const& chosen) const {
    return partial_ ? std::nullopt : file_.plain_table(chosen);
  }

  template <class T>
  void read_rows(std::vector<int> const& chosen, std::span<T> out) const {
    int const skipped = partial_ ? 1 : 0;
    if (partial_) std::ranges::fill(out, static_cast<T>(sht::unseen));
    std::vector<bool> seen(partial_ ? pixels : 0);
    std::int64_t const block = file_.rows_at_once() * repeat_;
    for (std::int64_t first = 0; first < stored_; first += block) {
      std::int64_t const count = std::min(block, stored_ - first);
      std::vector<double> const places = partial_ ? read_places(first, count, seen) : std::vector<double>();
      std::vector<T> values(places.size());
      for (std::size_t row = 0; row < chosen.size(); ++row) {
        auto const map = out.subspan(row * pixels, pixels);
        file_.read(chosen[row] + skipped, first, partial_ ? std::span(values) : map.subspan(first, count), sht::unseen);
        for (std::size_t i = 0; i < places.size(); ++i) map[static_cast<std::size_t>(places[i])] = values[i];
      }
    }
  }

  std::vector<double> read_places(std::int64_t first, std::int64_t count, std::vector<bool>& seen) const {
    std::vector<double> places(count);
    file_.read(0, first, std::span(places), -1);
    for (double const place : places) {
      if (!(place >= 0 && place < static_cast<double>(pixels)) || place != std::trunc(place)) {
        throw Error(where, fmt::format("lists the pixel {}, but nside {} has {}", place, nside.value(), pixels));
      }
      if (seen[static_cast<std::size_t>(place)]) throw Error(where, fmt::format("lists the pixel {} twice", place));
      seen[static_cast<std::size_t>(place)] = true;
    }
    return places;
  }

  fits::File file_;
  std::vector<fits::ColumnHeader> columns_;
  std::int64_t repeat_ = 0;  // pixels in a row
  std::int64_t stored_ = 0;
  bool partial_ = false;
};

/// HEALPix's polarised cut sky has a table each for T, Q and U, with the columns PIXEL, SIGNAL, N_OBS and SERROR. Its
/// columns here are the three signals, and then the first table's others.
class PolarisedCutSky : public FitsMap {
 public:
  PolarisedCutSky(fits::File t, fits::File q, fits::File u)
      : FitsMap(std::move(t)), q_(std::move(q)), u_(std::move(u)) {
    names.insert(names.begin() + 1, {"Q_POLARISATION", "U_POLARISATION"});
    units.insert(units.begin() + 1, {q_.units.front(), u_.units.front()});
    fit_float.insert(fit_float.begin() + 1, {q_.fit_float.front(), u_.fit_float.front()});
    for (FitsMap const* const table : {&q_, &u_}) {
      auto const require_same = [&](bool is_same, char const* key) {
        if (!is_same) throw Error(table->where, fmt::format("has another {} than the extensions before it", key));
      };
      auto const share = [&](std::string& own, std::string const& stated, char const* key) {
        if (own.empty()) own = stated;
        require_same(stated.empty() || lowercase(stated) == lowercase(own), key);
      };
      require_same(table->pixels == pixels, "NSIDE");
      require_same(table->bad_value == bad_value, "BAD_DATA");
      share(ordering, table->ordering, "ORDERING");
      share(coordinates, table->coordinates, "COORDSYS");
      share(polarisation_convention, table->polarisation_convention, "POLCCONV");
      notices.insert(notices.end(), table->notices.begin(), table->notices.end());
    }
  }

  void read(std::vector<int> const& chosen, Array const& out, int threads) const override {
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      int const c = chosen[row];
      Array const map{static_cast<std::byte*>(out.data) + row * pixels * out.type.bytes, out.type, {pixels}};
      c == 1 || c == 2 ? (c == 1 ? q_ : u_).read({0}, map, threads) : FitsMap::read({std::max(c - 2, 0)}, map, threads);
    }
  }

  std::optional<NumberType> stored_type(std::vector<int> const& /*chosen*/) const override { return std::nullopt; }

 private:
  FitsMap q_;
  FitsMap u_;
};

bool is_cut_sky(fits::File const& file) {
  auto const columns = file.is_table() ? file.columns() : std::vector<fits::ColumnHeader>();
  return columns.size() >= 2 && plain_name(columns[0].name).starts_with("pix") &&
         plain_name(columns[1].name) == "signal";
}

}  // namespace

/// HEALPix marks a polarised cut sky by POLAR and by the extensions' names. Its user's header may replace the names,
/// and its IDL routine sets POLAR even for T alone.
std::unique_ptr<MapFile> open_fits_map(InputName const& input) {
  auto file = fits::File::open(input);
  if (!file.is_table()) return open_car_image(std::move(file));
  // A CAR image may be followed by tables about it.
  if (input.inside.size() <= 1 && file.text_key("CTYPE1").ends_with("-CAR") && file.text_key("NSIDE").empty())
    return open_car_image(fits::File::open({input.file, "/0"}));
  if (input.inside.size() > 1 || !is_cut_sky(file)) return std::make_unique<FitsMap>(std::move(file));
  bool const says_polarised = lowercase(file.text_key("POLAR")).starts_with('t');
  std::vector<std::string> further;
  while (further.size() < 2 && file.next_table() && is_cut_sky(file)) further.push_back(file.text_key("EXTNAME"));
  auto const table = [&](int place) {
    auto own = fits::File::open(input);
    for (int i = 0; i < place; ++i) own.next_table();
    return own;
  };
  if (further.empty()) return std::make_unique<FitsMap>(table(0));
  bool const has_q = is_stokes(further[0], 'q');
  if (has_q && further.size() == 1)
    throw Error(input.file, "is a cut sky with extensions for T and Q, but none for U; FILE:/1 picks T alone");
  if (further.size() == 2 && (has_q ? is_stokes(further[1], 'u') : says_polarised && !is_stokes(further[0], 'u')))
    return std::make_unique<PolarisedCutSky>(table(0), table(1), table(2));
  throw Error(input.file,
              "has several cut skies, which neither POLAR nor their names mark as T, Q and U in that order; "
              "pick one, as in FILE:/1");
}

}  // namespace thresher::io::sky
