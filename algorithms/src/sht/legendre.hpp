#pragma once

#include "sht/modes.hpp"

#include <algorithm>
#include <memory>

namespace thresher::detail {

/// Says how many of the `waiting` rows one call takes, where there is room for them all. Only a synthesis of eight
/// gains from more than four.
constexpr int rows_of_pass(int waiting, bool transposed) {
  return waiting >= 8 && !transposed ? 8 : std::min(waiting, 4);
}

/// This stage goes between a_lm and the rings' modes, for a few rows of spin 0, or for the two of a pair.
template <class Exec>
class Legendre {
 public:
  /// Waits. `pair_spin` is 2 or more, or 0 if there are no pairs. Above 2, their modes must not be trimmed.
  /// There is room for so many `rows`, which must not exceed `most_rows`.
  Legendre(Exec const& exec, sht::Grid const& grid, sht::Band band, int pair_spin, int rows = 2);
  Legendre(Legendre const&) = delete;
  Legendre& operator=(Legendre const&) = delete;
  ~Legendre();

  static Index bytes(sht::Grid const& grid, sht::Band band, int pair_spin, int rows = 2);
  /// Says how many rows of spin 0 one call can take without polarisation, for such a `batch`. It is at least two.
  static int most_rows(sht::Grid const& grid, sht::Band band, int batch);

  void synthesis(Matrix const& alm, Modes const& modes, Spin spin) const;
  void transpose(Modes const& modes, Matrix const& alm, Spin spin) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
