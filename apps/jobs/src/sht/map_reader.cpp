#include "sht/map_reader.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/sht/healpix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace thresher::jobs {
namespace {

using io::sky::MapFile;

int checked_nside(MapFile const& file) {
  if (file.pixels > std::int64_t{12} * sht::Grid::max_nside * sht::Grid::max_nside) {
    throw io::Error(file.where,
                    fmt::format("has {} pixels, beyond the limit of nside {}", file.pixels, sht::Grid::max_nside));
  }
  int const nside = sht::nside_of(file.pixels);
  if (nside == 0)
    throw io::Error(file.where, fmt::format("has {} pixels, but a HEALPix map has 12 nside^2", file.pixels));
  if (file.nside && *file.nside != nside) {
    throw io::Error(file.where,
                    fmt::format("has NSIDE {}, but its {} pixels make nside {}", *file.nside, file.pixels, nside));
  }
  return nside;
}

bool is_nested(MapFile const& file, Ordering given, int nside) {
  std::string const stated = io::sky::plain_name(file.ordering);
  bool const nested = stated.empty() ? given == Ordering::nested : stated == "nested" || stated == "nest";
  if (stated.empty() && given == Ordering::as_stated) {
    throw io::Error(file.where,
                    fmt::format("has no ORDERING; give {0} ring or {0} nested", io::option_name("ordering")));
  }
  if (!stated.empty() && !nested && stated != "ring") {
    throw io::Error(file.where, fmt::format("has the unknown ORDERING '{}'; it must be RING or NESTED", file.ordering));
  }
  if (nested && !std::has_single_bit(static_cast<unsigned>(nside))) {
    throw io::Error(file.where, fmt::format("is NESTED, but its nside {} is not a power of 2", nside));
  }
  return nested;
}

}  // namespace

char frame_named(std::string const& coordinates) {
  std::string const name = io::sky::plain_name(coordinates);
  if (name == "g" || name.starts_with("gal")) return 'G';
  if (name == "e" || name.starts_with("ecl")) return 'E';
  return name == "c" || name == "q" || name.starts_with("cel") || name.starts_with("equ") || name == "icrs" ? 'C' : 0;
}

int map_reading_threads() { return std::min(engine::available_cores(), 16); }

MapReader::MapReader(ShtOptions const& options, std::string const& name)
    : file(MapFile::open(io::InputName::parse(name))),
      chosen(file->choose(options.columns)),
      nside(file->geometry ? 0 : checked_nside(*file)),
      rule{.nested = !file->geometry && is_nested(*file, options.ordering, nside),
           .bad_value = file->bad_value,
           .nan_is_unseen = options.nan_is_unseen,
           .flips_u = io::sky::plain_name(file->polarisation_convention) == "iau",
           .has_temperature = chosen.size() != 2},
      notices(file->notices) {
  if (options.temperature_only && !rule.has_temperature)
    throw io::Error(file->where, "has only Q and U, but " + io::option_name("no_pol") + " was given");
  if (options.temperature_only) chosen.resize(1);
  std::string const convention = io::sky::plain_name(file->polarisation_convention);
  if (chosen.size() > 1 && !rule.flips_u && !convention.empty() && convention != "cosmo") {
    throw io::Error(file->where, fmt::format("has the unknown POLCCONV '{}'; it must be COSMO or IAU",
                                             file->polarisation_convention));
  }
  std::vector<std::string> stated;
  stated.reserve(chosen.size());
  for (int const column : chosen) stated.push_back(file->units[column]);
  units = io::sky::Units::of_components(file->where, stated);

  if (options.columns.empty() && !options.temperature_only && chosen.size() < file->names.size()) {
    notices.push_back(fmt::format("{}: took the first {} of {} columns; {} chooses others", file->where, chosen.size(),
                                  file->names.size(), io::option_name("columns")));
  }
  if (!rule.has_temperature) notices.push_back(file->where + ": Q and U alone, so T is 0");
  if (rule.flips_u && chosen.size() > 1)
    notices.push_back(file->where + ": changed the sign of U, which follows the IAU's convention");
}

MapReader MapReader::of_mask(ShtOptions const& options) {
  return {{.columns{options.mask_column.empty() ? "0" : options.mask_column}, .ordering = options.ordering},
          options.mask};
}

void MapReader::expect_coordinates_of(MapReader const& other) const {
  char const own = frame_named(file->coordinates);
  if (char const theirs = frame_named(other.file->coordinates); own == 0 || theirs == 0 || own == theirs) return;
  throw io::Error(other.file->where, fmt::format("has COORDSYS {}, but {} has {}; rotate one", other.file->coordinates,
                                                 file->where, file->coordinates));
}

bool MapReader::fits_float() const {
  return std::ranges::all_of(chosen, [&](int column) -> bool { return file->fit_float[column]; });
}

std::vector<double> MapReader::as_mask(bool nested) const {
  std::vector<double> mask(file->pixels);
  file->read({chosen.front()}, Array::borrowing(mask), map_reading_threads());
  auto const on_all_cores = [&](auto const& visit) {
    io::in_pieces(file->pixels, 1 << 20, map_reading_threads(), [&](std::int64_t first, std::int64_t count) {
      for (std::int64_t p = first; p < first + count; ++p) visit(p);
    });
  };
  on_all_cores([&](std::int64_t p) {
    if (rule.is_marked(mask[p])) mask[p] = 0;
    if (!sht::is_mask_weight(mask[p]))
      throw io::Error(file->where, fmt::format("has the value {}, but a mask's are finite and not negative", mask[p]));
  });
  if (nested == rule.nested) return mask;
  std::vector<double> reordered(mask.size());
  int const order = std::countr_zero(static_cast<unsigned>(nside));
  on_all_cores([&](std::int64_t p) {
    std::int64_t const ring = sht::ring_from_nested(order, static_cast<int>(p));
    reordered[nested ? p : ring] = mask[nested ? ring : p];
  });
  return reordered;
}

NumberType MapReader::read(Array const& out) const {
  NumberType type{out.type.kind, out.type.bytes, true};
  type.swapped = file->stored_type(chosen) == type;
  // Without T, the first row is filled with zeros.
  std::int64_t const skipped = rule.has_temperature ? 0 : out.bytes() / 3;
  auto* const bytes = static_cast<std::byte*>(out.data);
  std::fill_n(bytes, skipped, std::byte{0});
  file->read(chosen, {bytes + skipped, type, {std::ssize(chosen), file->pixels}}, map_reading_threads());
  return type;
}

}  // namespace thresher::jobs
