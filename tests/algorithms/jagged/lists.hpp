#pragma once

#include "support/backends.hpp"

#include <thresher/jagged/lists.hpp>

namespace thresher::tests {

/// Lists with a value for each object. Few values occur, so ties are common, and some are NaN.
template <class Exec>
struct RandomLists {
  /// Its objects start at `before`, and as many follow the last event's.
  RandomLists(OnBackend<Exec> const& test, std::vector<Index> const& sizes, Index before, std::uint64_t seed = 1)
      : offsets{before} {
    for (Index const size : sizes) offsets.push_back(offsets.back() + size);
    for (int const value : random_values<int>(offsets.back() + before, -20, 20, seed))
      values.push_back(value == 7 ? NAN : value / 4.0 - 6);
    lists = {test.to_device(offsets), std::ssize(values)};
    column = test.to_device(values);
  }

  Index events() const { return lists.events(); }

  std::vector<Index> offsets;
  std::vector<double> values;
  jagged::Lists<Exec> lists;
  Vector<double, Exec> column;
};

/// No events, only empty ones, short ones, and those with one of `longest` among them and an empty one last.
inline std::vector<std::vector<Index>> list_shapes(Index longest) {
  auto mixed = random_values<Index>(700, 0, 9);
  mixed[3] = longest;
  mixed[300] = longest / 2 + 1;
  mixed[301] = 33;
  mixed.back() = 0;
  return {{}, {0, 0, 0}, {1}, random_values<Index>(3000, 0, 2), mixed};
}

/// A column's value for an object.
struct ValueOf {
  double const* column;
  KOKKOS_FUNCTION double operator()(Index /*event*/, Index object) const { return column[object]; }
};

}  // namespace thresher::tests
