#pragma once

#include "sht/modes.hpp"

#include <memory>

namespace thresher::detail {

/// This stage goes between a_lm and the rings' modes, for a few rows of spin 0, or for the two of a pair.
template <class Exec>
class Legendre {
 public:
  /// Waits. `pair_spin` is 2 or more, or 0 if there are no pairs. Above 2, their modes must not be trimmed.
  Legendre(Exec const& exec, sht::Grid const& grid, sht::Band band, int pair_spin);
  Legendre(Legendre const&) = delete;
  Legendre& operator=(Legendre const&) = delete;
  ~Legendre();

  static Index bytes(sht::Grid const& grid, sht::Band band, int pair_spin);
  /// Says how many rows of spin 0 one call can take without polarisation, which is at least two.
  static int most_rows(sht::Grid const& grid, sht::Band band);

  void synthesis(Matrix const& alm, Modes const& modes, Spin spin) const;
  void transpose(Modes const& modes, Matrix const& alm, Spin spin) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
