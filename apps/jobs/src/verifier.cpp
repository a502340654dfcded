// This file compares the columns and sums of a job's two runs.

#include "verifier.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

#include <cmath>

namespace thresher::jobs {
namespace {

/// Returns 0 for two NaNs, and NaN if only one value is.
double relative_difference(double a, double b, double floor) {
  return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : std::abs(a - b) / std::max(std::abs(b), floor);
}

}  // namespace

void fail_verification(std::string const& why) { throw std::runtime_error("verification failed: " + why); }

Verifier::Verifier(Job const& job, std::filesystem::path const& output)
    : job_(job), spool_(output.empty() ? std::filesystem::temp_directory_path() / "thresher-verify" : output) {}

Verifier::Compared& Verifier::column(std::string const& name) {
  auto const found = columns_.find(name);
  return (found != columns_.end() ? found : columns_.emplace(name, Compared{job_.tolerance(name)}).first)->second;
}

void Verifier::expect(Columns const& columns) {
  for (auto const& [name, array] : columns) {
    Compared& own = column(name);
    if (array.size() == 0) continue;
    own.first.values += array.size();
    if (own.is_exact()) {
      own.first.checksum = libdeflate_crc32(own.first.checksum, array.data, array.bytes());
    } else {
      own.pieces[own.first.values] = spool_.add(std::array{array.values()});
    }
  }
}

template <class T>
std::vector<T> Verifier::read_first(Compared const& own, Range range) {
  if (!spooled_) spooled_.emplace(spool_.close());
  std::vector<T> values(range.size());
  for (std::int64_t next = range.begin; next < range.end;) {
    auto const [piece_end, spool_end] = *own.pieces.upper_bound(next);
    auto const part = std::span(values).subspan(next - range.begin, std::min(piece_end, range.end) - next);
    spooled_->read(spool_end - (piece_end - next) * sizeof(T), std::as_writable_bytes(part));
    next += std::ssize(part);
  }
  return values;
}

template <class T>
void Verifier::compare_values(Compared& own, std::span<T const> values) {
  Tolerance const& tolerance = own.tolerance;
  // Entries that only one run has put the two out of step, so this reads a margin on either side.
  std::int64_t const start = std::exchange(own.second.values, own.second.values + std::ssize(values));
  std::int64_t const begin = std::clamp<std::int64_t>(start - tolerance.changed, 0, own.first.values);
  auto const first = read_first<T>(own, {begin, std::min(own.second.values + tolerance.changed, own.first.values)});
  for (T const value : values) {
    own.changes.add([&](std::int64_t place) {
      if (place < begin || place - begin >= std::ssize(first)) return false;
      T const other = first[place - begin];
      if constexpr (std::is_floating_point_v<T>) {
        if (tolerance.is_of_norm) {
          long double const wide = value;
          own.squared_norm += wide * wide;
          own.squared_difference += (wide - other) * (wide - other);
          return true;
        }
        double const difference = relative_difference(other, value, tolerance.floor);
        if (difference <= tolerance.bound) largest_difference_ = std::max(largest_difference_, difference);
        return difference <= tolerance.bound;
      }
      return other == value;
    });
  }
}

void Verifier::compare(Columns const& columns) {
  for (auto const& [name, array] : columns) {
    Compared& own = column(name);
    if (array.size() == 0) continue;
    if (own.is_exact()) {
      own.second = {own.second.values + array.size(), libdeflate_crc32(own.second.checksum, array.data, array.bytes())};
    } else {
      with_type(array.type, [&, &piece = array]<class T>(T /*type*/) { compare_values(own, piece.values<T>()); });
    }
  }
}

Difference Verifier::finish(Totals const& first, Totals const& second) const {
  // One event can move in every result, so the worst result counts, and not their sum.
  Difference worst{largest_difference_};
  auto const judge = [&](std::string const& name, Difference found, Tolerance const& tolerance) {
    worst.join(found);
    if (found.changed > tolerance.changed)
      fail_verification(fmt::format("more than {} entries of {} differ on openmp", tolerance.changed, name));
  };
  for (auto const& [name, own] : columns_) {
    double const of_norm =
        own.squared_difference == 0 ? 0 : static_cast<double>(std::sqrt(own.squared_difference / own.squared_norm));
    if (!(of_norm <= own.tolerance.bound)) {
      fail_verification(fmt::format("{} differs on openmp by {:.2g} of its norm, beyond the bound of {:.2g}", name,
                                    of_norm, own.tolerance.bound));
    }
    judge(name, {of_norm, own.is_exact() ? own.first != own.second : own.changes.total(own.first.values)},
          own.tolerance);
  }
  if (first.sums.size() != second.sums.size()) fail_verification("the runs count different things");
  for (auto const& [name, values] : first.sums) {
    auto const other = second.sums.find(name);
    if (other == second.sums.end()) fail_verification(fmt::format("{} is lacking on openmp", name));
    judge(name, job_.compare_sums(name, values, other->second), job_.tolerance(name));
  }
  return worst;
}

}  // namespace thresher::jobs
