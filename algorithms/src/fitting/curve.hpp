#pragma once

// A warp shares the points of one curve. On the host that is a single thread, which takes them in runs that vectorise.

#include <thresher/core/array.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Points to numbers of float32, float64 or uint32.
struct FitNumbers {
  void const* data;  // or null
  NumberType type;

  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION auto visit(Use const& use) const {
    if (type.kind != NumberType::Kind::real) return use(static_cast<std::uint32_t const*>(data));
    return type.bytes == 4 ? use(static_cast<float const*>(data)) : use(static_cast<double const*>(data));
  }

  KOKKOS_FORCEINLINE_FUNCTION double operator[](Index i) const {
    return visit([&](auto const* values) { return static_cast<double>(values[i]); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void copy(Index first, int count, double* out) const {
    visit([&](auto const* values) {
      for (int k = 0; k < count; ++k) out[k] = values[first + k];
    });
  }
};

/// Describes all the curves of a launch.
struct FitCurves {
  double const* x;
  int points;
  Index count;
  FitNumbers y;
  FitNumbers sigma;
  bool are_counts;
};

/// Reads one curve. Every lane of the warp must call `best` and `sum`, and gets the same result.
template <class TeamType>
class FitCurve {
 public:
  KOKKOS_FORCEINLINE_FUNCTION FitCurve(TeamType const& team, FitCurves const& all, Index number)
      : team_(team), all_(all), first_(number * all.points), is_kept_(kept > 1 && all.points <= kept) {
    if (is_kept_) fetch(0, all.points, y_, weights_);
  }

  KOKKOS_FORCEINLINE_FUNCTION int points() const { return all_.points; }
  KOKKOS_FORCEINLINE_FUNCTION double x(int i) const { return all_.x[i]; }
  KOKKOS_FORCEINLINE_FUNCTION double spacing(int i) const { return math::fabs(i > 0 ? x(i) - x(i - 1) : x(1) - x(0)); }

  /// Returns 0 for a point that is left out or does not exist.
  KOKKOS_FORCEINLINE_FUNCTION double value(int i) const {
    if (is_kept_) return i >= 0 && i < points() ? y_[i] : 0;
    return has(i) ? all_.y[first_ + i] : 0;
  }

  /// Returns NaN if none of those points is used.
  KOKKOS_FORCEINLINE_FUNCTION double mean(int begin, int end) const {
    double total = 0;
    double count = 0;
    for (int i = begin; i < end; ++i) {
      total += value(i);
      count += has(i) ? 1 : 0;
    }
    return total / count;
  }

  /// Returns the first point with the highest score.
  template <class Score>
  KOKKOS_FORCEINLINE_FUNCTION int best(Score const& score) const {
    double highest = -std::numeric_limits<double>::infinity();
    int place = 0;
    auto const consider = [&](double other, int at) {
      if (other > highest || (other == highest && at < place)) {
        highest = other;
        place = at;
      }
    };
    for (int i = team_.lane(); i < points(); i += TeamType::lanes) consider(score(i), i);
    for (int distance = 1; distance < TeamType::lanes; distance *= 2) {
      double const other = shuffle(highest, team_.lane() ^ distance);
      consider(other, shuffle(place, team_.lane() ^ distance));
    }
    return place;
  }

  template <class Term>
  KOKKOS_FORCEINLINE_FUNCTION double sum(Term const& term) const {
    double total = 0;
    for (int i = team_.lane(); i < points(); i += TeamType::lanes) total += term(i);
    return team_.warp_sum(total);
  }

  /// Gives some points their values and the inverses of their errors. Both are 0 for a point that is left out, or whose
  /// x is not from `low` to `high`.
  KOKKOS_FORCEINLINE_FUNCTION void load(int begin, int count, double low, double high, double* y,
                                        double* weight) const {
    if (!is_kept_) fetch(begin, count, y, weight);
    double const* const values = is_kept_ ? y_ + begin : y;
    double const* const weights = is_kept_ ? weights_ + begin : weight;
    THRESHER_INDEPENDENT
    for (int k = 0; k < count; ++k) {
      double const own = x(begin + k);
      double const value = values[k];
      double const whole = weights[k];
      weight[k] = min(own - low, high - own) >= 0 ? whole : 0;
      y[k] = weight[k] > 0 ? value : 0;
    }
  }

 private:
  /// A CPU keeps a curve of so many points, since a fit reads it many times.
  static constexpr int kept = TeamType::lanes == 1 ? 512 : 1;

  KOKKOS_FORCEINLINE_FUNCTION void fetch(int begin, int count, double* y, double* weight) const {
    all_.y.copy(first_ + begin, count, y);
    if (all_.sigma.data != nullptr) {
      all_.sigma.copy(first_ + begin, count, weight);
      for (int k = 0; k < count; ++k) weight[k] = weight[k] > 0 ? 1 / weight[k] : 0;
    } else if (all_.are_counts) {
      for (int k = 0; k < count; ++k) weight[k] = 1 / math::sqrt(max(y[k], 1.0));
    } else {
      for (int k = 0; k < count; ++k) weight[k] = 1;
    }
    for (int k = 0; k < count; ++k) {
      weight[k] = is_finite(y[k]) ? weight[k] : 0;
      y[k] = weight[k] > 0 ? y[k] : 0;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool is_finite(double value) {
    return math::fabs(value) <= std::numeric_limits<double>::max();
  }

  KOKKOS_FORCEINLINE_FUNCTION bool has(int i) const {
    return i >= 0 && i < points() && is_finite(all_.y[first_ + i]) &&
           (all_.sigma.data == nullptr || all_.sigma[first_ + i] > 0);
  }

  TeamType const& team_;
  FitCurves const& all_;
  Index first_;
  bool is_kept_;
  double y_[kept];
  double weights_[kept];
};

}  // namespace thresher::detail
