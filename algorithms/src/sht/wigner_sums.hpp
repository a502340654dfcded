#pragma once

// A sum over products of Wigner's 3j symbols is an integral over x = cos(theta), which Gauss-Legendre quadrature with
// the weights g makes exact. For a mask whose spectrum is W,
//
//   xi(x) = sum over L of (2 L + 1) W_L P_L(x) / 4 pi,
//   K_mn[l, l'] = (l' + 1/2) sum over the nodes of g(x) xi(x) d^l_mn(x) d^l'_mn(x).
//
// So every coupling is a product of two tables of d, whose rows may first be summed into bins.

#include "sht/rows.hpp"

#include <array>
#include <span>

namespace thresher::detail {

/// Holds the step from d^l to d^(l + 1), and says what becomes of d^l.
struct WignerStep {
  double slope;
  double offset;
  double before;
  double weight;
  /// After this degree, the sum so far is added to that row, unless it is -1.
  Index row;
};

/// Makes tables of Wigner's d at the nodes of a quadrature. The second half of the nodes mirrors the first. Its calls
/// enqueue, but first wait until their arguments have been copied.
template <class Exec>
class WignerSums {
 public:
  /// The quadrature is exact for K up to `lmax`, with masks up to `mask_lmax`.
  WignerSums(Exec const& exec, int lmax, int mask_lmax, int spare_nodes = 0);

  int nodes() const { return static_cast<int>(points_.rows.length); }

  /// Returns a table of zeros. Throws std::runtime_error if it does not fit.
  OwnRows<Exec> table(Index rows) const;
  /// Adds `weights[l]` d^l_mn to the row `rows[l]` of `out`, unless that is -1. Any `factors` multiply the nodes.
  void add(std::array<int, 2> orders, std::span<double const> weights, std::span<int const> rows,
           OwnRows<Exec> const& out, double const* factors = nullptr) const;
  /// Returns the table with `weights[l]` d^l_mn in the row l.
  OwnRows<Exec> by_degree(std::array<int, 2> orders, std::span<double const> weights) const;
  /// Sets `out`, of one row, to g xi, with d^L_mn in the place of P_L.
  void correlate(std::array<int, 2> orders, std::span<double const> spectrum, OwnRows<Exec> const& out) const;

 private:
  Exec exec_;
  OwnRows<Exec> points_;  // x and g
  Vector<char, Exec> steps_;
};

}  // namespace thresher::detail
