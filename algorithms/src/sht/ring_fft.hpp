#pragma once

#include "sht/modes.hpp"

#include <memory>

namespace thresher::detail {

/// This stage goes between the rings' modes and the pixels, for one row.
template <class Exec>
class RingFft {
 public:
  /// Waits.
  RingFft(Exec const& exec, sht::Grid const& grid, sht::Band band);
  RingFft(RingFft const&) = delete;
  RingFft& operator=(RingFft const&) = delete;
  ~RingFft();

  static Index bytes(sht::Grid const& grid, sht::Band band);

  void synthesis(Modes const& modes, Matrix const& map, OrderSlots slots = {}) const;
  void transpose(Matrix const& map, Modes const& modes, OrderSlots slots = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
