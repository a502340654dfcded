#include "sht/map_reader.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/sht/detail/healpix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

namespace thresher::jobs {
namespace {

using io::sky::MapFile;

int reading_threads() { return std::min(engine::available_cores(), 16); }

int checked_nside(MapFile const& file) {
  if (file.pixels > std::int64_t{12} * sht::Grid::max_nside * sht::Grid::max_nside) {
    throw io::Error(file.where,
                    fmt::format("has {} pixels, beyond the limit of nside {}", file.pixels, sht::Grid::max_nside));
  }
  int const nside = detail::nside_of(file.pixels);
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
    throw io::Error(file.where, "has no ORDERING; give --ordering ring or --ordering nested");
  }
  if (!stated.empty() && !nested && stated != "ring") {
    throw io::Error(file.where, fmt::format("has the unknown ORDERING '{}'; it must be RING or NESTED", file.ordering));
  }
  if (nested && !std::has_single_bit(static_cast<unsigned>(nside))) {
    throw io::Error(file.where, fmt::format("is NESTED, but its nside {} is not a power of 2", nside));
  }
  return nested;
}

/// G, E or C, and 0 for any other.
char frame_of(MapFile const& file) {
  std::string const name = io::sky::plain_name(file.coordinates);
  if (name == "g" || name.starts_with("gal")) return 'G';
  if (name == "e" || name.starts_with("ecl")) return 'E';
  return name == "c" || name == "q" || name.starts_with("cel") || name.starts_with("equ") || name == "icrs" ? 'C' : 0;
}

/// Takes the weighted mean out of what is not hidden, and then applies the mask.
void finish_row(std::span<double> row, std::vector<bool>::const_iterator hidden, std::span<double const> mask,
                bool remove_mean) {
  long double sum = 0;
  long double weight = 0;
  for (std::size_t p = 0; remove_mean && p < row.size(); ++p) {
    double const own = hidden[static_cast<std::ptrdiff_t>(p)] ? 0 : mask.empty() ? 1 : mask[p];
    sum += own * row[p];
    weight += own;
  }
  auto const mean = static_cast<double>(weight == 0 ? 0 : sum / weight);
  for (std::size_t p = 0; (remove_mean || !mask.empty()) && p < row.size(); ++p) {
    row[p] = hidden[static_cast<std::ptrdiff_t>(p)] ? 0 : (row[p] - mean) * (mask.empty() ? 1 : mask[p]);
  }
}

}  // namespace

MapReader::MapReader(std::string const& name, std::vector<std::string> const& columns, Ordering ordering,
                     bool temperature_only)
    : file_(MapFile::open(io::InputName::parse(name))),
      chosen_(file_->choose(columns)),
      chosen_by_default_(columns.empty() && !temperature_only),
      nside_(checked_nside(*file_)),
      nested_(is_nested(*file_, ordering, nside_)),
      iau_(io::sky::plain_name(file_->polarisation_convention) == "iau") {
  if (temperature_only && !has_temperature()) throw io::Error(file_->where, "has only Q and U, but --no-pol was given");
  if (temperature_only) chosen_.resize(1);
  std::string const convention = io::sky::plain_name(file_->polarisation_convention);
  if (chosen_.size() > 1 && !iau_ && !convention.empty() && convention != "cosmo") {
    throw io::Error(file_->where, fmt::format("has the unknown POLCCONV '{}'; it must be COSMO or IAU",
                                              file_->polarisation_convention));
  }
  std::vector<std::string> stated;
  stated.reserve(chosen_.size());
  for (int const column : chosen_) stated.push_back(file_->units[column]);
  units_ = io::sky::Units::of_components(file_->where, stated);
}

std::vector<std::string> MapReader::notices() const {
  std::vector<std::string> notices = file_->notices;
  if (chosen_by_default_ && chosen_.size() < file_->names.size()) {
    notices.push_back(fmt::format("{}: took the first {} of {} columns; --columns chooses others", file_->where,
                                  chosen_.size(), file_->names.size()));
  }
  if (!has_temperature()) notices.push_back(file_->where + ": Q and U alone, so T is 0");
  if (iau_ && chosen_.size() > 1)
    notices.push_back(file_->where + ": changed the sign of U, which follows the IAU's convention");
  return notices;
}

void MapReader::expect_coordinates_of(MapReader const& other) const {
  if (frame_of(*file_) == 0 || frame_of(other.file()) == 0 || frame_of(*file_) == frame_of(other.file())) return;
  throw io::Error(other.file().where, fmt::format("has COORDSYS {}, but {} has {}; rotate one",
                                                  other.file().coordinates, file_->where, file_->coordinates));
}

bool MapReader::is_unseen(double value) const {
  auto const matches = [&](double mark) { return std::abs(value - mark) <= 1e-5 * std::abs(mark); };
  return matches(io::sky::unseen) || matches(file_->bad_value);
}

bool MapReader::is_whole(std::span<double const> map) const {
  std::atomic<bool> whole = true;
  io::in_pieces(std::ssize(map), 1 << 20, reading_threads(), [&](std::int64_t first, std::int64_t count) {
    auto const is_seen = [&](double value) { return std::isfinite(value) && !is_unseen(value); };
    if (whole && !std::ranges::all_of(map.subspan(first, count), is_seen)) whole = false;
  });
  return whole;
}

std::vector<double> MapReader::as_mask(bool nested) const {
  std::vector<double> mask(file_->pixels);
  file_->read({chosen_.front()}, mask, reading_threads());
  for (double& weight : mask) {
    if (is_unseen(weight)) weight = 0;
    // A mask that was smoothed rings a little below 0.
    if (!(weight > -0.1) || std::isinf(weight))
      throw io::Error(file_->where, fmt::format("has the value {}, but a mask's are finite and not negative", weight));
  }
  if (nested == nested_) return mask;
  std::vector<double> reordered(mask.size());
  int const order = std::countr_zero(static_cast<unsigned>(nside_));
  for (int p = 0; p < std::ssize(mask); ++p) {
    int const ring = detail::ring_from_nested(order, p);
    reordered[nested ? p : ring] = mask[nested ? ring : p];
  }
  return reordered;
}

std::vector<bool> MapReader::read(ShtOptions const& options, std::span<double const> mask,
                                  std::span<double> out) const {
  std::int64_t const pixels = file_->pixels;
  int const first_row = has_temperature() ? 0 : 1;
  std::ranges::fill(out.first(first_row * pixels), 0);
  file_->read(chosen_, out.subspan(first_row * pixels), reading_threads());
  std::vector<bool> hidden(out.size());
  bool any_hidden = false;
  for (int row = first_row; row < components(); ++row) {
    auto const map = out.subspan(row * pixels, pixels);
    bool const may_hide = !mask.empty() || !is_whole(map);
    for (std::int64_t p = 0; may_hide && p < pixels; ++p) {
      bool const masked = !mask.empty() && mask[p] == 0;
      if (std::isfinite(map[p]) && !masked && !is_unseen(map[p])) continue;
      if (!std::isfinite(map[p]) && !masked && !options.nan_is_unseen) {
        throw io::Error(
            file_->where,
            fmt::format(
                "pixel {} of column '{}' is NaN or infinite, as are {} after it; mask them, or give --nan-unseen", p,
                file_->names[chosen_[row - first_row]],
                std::ranges::count_if(map.subspan(p + 1), [](double v) { return !std::isfinite(v); })));
      }
      map[p] = 0;
      hidden[row * pixels + p] = any_hidden = true;
    }
    finish_row(map, hidden.begin() + row * pixels, mask, options.remove_monopole && row == 0);
    if (iau_ && row == 2) std::ranges::transform(map, map.begin(), std::negate{});
  }
  return any_hidden ? hidden : std::vector<bool>();
}

}  // namespace thresher::jobs
