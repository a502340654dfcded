#pragma once

#include "sht/buffer.hpp"
#include "sht/legendre.hpp"
#include "sht/spin_kernel.hpp"

namespace thresher::detail {

/// This stage goes between E and B of a low spin and the rings' modes, through the scalar Legendre sums. Those of the
/// plan serve the orders from the spin on, and it has a small table of its own for the few below.
template <class Exec>
class SpinStage {
 public:
  /// Waits.
  SpinStage(Exec const& exec, sht::Grid const& grid, sht::Band band, int spin)
      : exec_(exec),
        band_(band),
        low_band_{band.lmax, spin},
        low_sums_(exec, grid, low_band_, 0),
        high_(exec, "lowered", 2 * band.size()),
        low_(exec, "lowered", 2 * low_band_.size()),
        roots_(exec, "roots", roots_and_inverses(2 * band.lmax + 2)) {}

  static Index bytes(sht::Grid const& grid, sht::Band band, int spin) {
    sht::Band const low{band.lmax, spin};
    return Legendre<Exec>::bytes(grid, low, 0) + 2 * (band.size() + low.size()) * Index{sizeof(Complex)};
  }

  /// Its work grows with the spin. Beyond this one, a series with that spin of its own is quicker.
  static int highest_spin(sht::Grid const& grid) {
    return max(static_cast<int>(grid.rings().size()) / tuned<Exec>(96, 48), 4);
  }

  /// The modes of the low orders begin with the block after those of the band.
  static OrderSlots slots(sht::Band band, int spin) { return {spin, (band.mmax / Modes::block + 1) * Modes::block}; }
  OrderSlots slots() const { return slots(band_, low_band_.mmax); }

  void synthesis(Legendre<Exec> const& sums, Matrix const& alm, Modes const& modes) const {
    launch<false>("thresher::sht::lower_spin", alm);
    sums.synthesis({high_.data(), false, 2, band_.size(), 2}, modes, Spin::zero);
    low_sums_.synthesis({low_.data(), false, 2, low_band_.size(), 2}, low_modes(modes), Spin::zero);
  }

  void transpose(Legendre<Exec> const& sums, Modes const& modes, Matrix const& alm) const {
    sums.transpose(modes, {high_.data(), false, 2, band_.size(), 2}, Spin::zero);
    low_sums_.transpose(low_modes(modes), {low_.data(), false, 2, low_band_.size(), 2}, Spin::zero);
    launch<true>("thresher::sht::raise_spin", alm);
  }

 private:
  static std::vector<double> roots_and_inverses(int count) {
    std::vector<double> values(2 * count);
    for (int n = 1; n < count; ++n) {
      values[n] = std::sqrt(n);
      values[count + n] = 1 / values[n];
    }
    return values;
  }

  /// The rings' transforms take all low orders, however small, so these are not trimmed.
  Modes low_modes(Modes modes) const {
    modes.data += slots().first_low / Modes::block * modes.block_stride;
    modes.trimmed = false;
    return modes;
  }

  template <bool Transposed>
  void launch(char const* label, Matrix const& alm) const {
    each_row<32>(exec_, label, band_.mmax + low_band_.mmax + 2,
                 LowerSpin<tuned<Exec>(32, 1), Transposed>{alm, band_, low_band_.mmax, high_.data(), low_.data(),
                                                           roots_.data()});
  }

  Exec exec_;
  sht::Band band_;
  sht::Band low_band_;
  Legendre<Exec> low_sums_;
  Buffer<Complex, Exec> high_;
  Buffer<Complex, Exec> low_;
  Buffer<double, Exec> roots_;
};

}  // namespace thresher::detail
