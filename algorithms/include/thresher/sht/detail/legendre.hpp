#pragma once

#include <thresher/sht/detail/numbers.hpp>

#include <memory>

namespace thresher::detail {

/// Between a_lm and the rings' modes, for one or two rows of spin 0, or for the two of spin 2.
template <class Exec>
class Legendre {
 public:
  /// Waits.
  Legendre(Exec const& exec, sht::Grid const& grid, sht::Band band, bool polarised);
  Legendre(Legendre const&) = delete;
  Legendre& operator=(Legendre const&) = delete;
  ~Legendre();

  static Index bytes(sht::Grid const& grid, sht::Band band, bool polarised);

  void synthesis(Rows const& alm, Modes const& modes, bool spin_two) const;
  void transpose(Modes const& modes, Rows const& alm, bool spin_two) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
