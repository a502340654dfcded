#pragma once

#include <thresher/sht/detail/numbers.hpp>

#include <memory>

namespace thresher::detail {

/// Between the rings' modes and the pixels, for one row.
template <class Exec>
class RingFft {
 public:
  /// Waits.
  RingFft(Exec const& exec, sht::Grid const& grid, sht::Band band);
  RingFft(RingFft const&) = delete;
  RingFft& operator=(RingFft const&) = delete;
  ~RingFft();

  static Index bytes(sht::Grid const& grid, sht::Band band);

  void synthesis(Modes const& modes, Rows const& map) const;
  void transpose(Rows const& map, Modes const& modes) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
