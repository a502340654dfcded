#pragma once

// Eta depends only on a payload's 3x3 centre. A CPU first lays those of many clusters side by side, and then takes them
// through formulas without a branch, which vectorise.

#include "clusters/payloads.hpp"

#include <thresher/photons/flat_field.hpp>

namespace thresher::detail {

/// Holds the eta of one cluster.
struct OneEta {
  double x;
  double y;
  int corner;
  double energy;
};

/// Gives the eta of each cluster of a list.
struct EtaReader {
  EtaReader(Payloads const& payloads, EtaKind chosen)
      : clusters(payloads), kind(chosen), is_of_block(uses_block(chosen)) {
    require(is_of_block || clusters.size > 2, "photons: ", eta_names.at(static_cast<int>(kind)),
            " needs clusters of at least 3x3, but these are 2x2");
  }

  /// Calls use(k, eta) for up to `Most` clusters from `first` on, and returns how many there were.
  template <int Most, class Use>
  KOKKOS_FORCEINLINE_FUNCTION int read(Index first, Use const& use) const {
    auto const count = static_cast<int>(min<Index>(Most, clusters.count - first));
    if (count <= 0) return 0;
    double centres[9][Most];
    clusters.visit(first, [&](auto const& payload) { lay_out(payload, count, centres); });
    auto const each = [&](auto const& formula) {
      auto const one = [&](int k) { use(k, formula([&](int row, int col) { return centres[3 * row + col][k]; })); };
      THRESHER_INDEPENDENT
      for (int k = 0; k < count; ++k) one(k);
    };
    if (kind == EtaKind::eta2) each([](auto const& at) { return of_block<false>(at); });
    if (kind == EtaKind::full_eta2) each([](auto const& at) { return of_block<true>(at); });
    if (kind == EtaKind::eta3) each([](auto const& at) { return of_centre<true>(at); });
    if (kind == EtaKind::cross_eta3) each([](auto const& at) { return of_centre<false>(at); });
    return count;
  }

  /// Takes `count` payloads from `first` on. They are converted in a second step, since that then vectorises.
  template <class T, int Most>
  KOKKOS_FORCEINLINE_FUNCTION static void lay_out(PayloadOf<T> const& first, int count, double (&centres)[9][Most]) {
    int const size = first.size;
    if (size == 2) {
      for (int k = 0; k < count; ++k)
        repeat<9>([&](int i) { centres[i][k] = around_block(PayloadOf<T>{first.values + 4 * k, 2}, i / 3, i % 3); });
      return;
    }
    T values[9][Most];
    T const* centre = first.centre();
    for (int k = 0; k < count; ++k, centre += size * size) {
      if (Most > 1) prefetch(centre + 64 * size * size);
      repeat<9>([&](int i) { values[i][k] = centre[i / 3 * size + i % 3]; });
    }
    repeat<9>([&](int i) {
      for (int k = 0; k < count; ++k) centres[i][k] = values[i][k];
    });
  }

  /// A 2x2 payload is put where its block would lie, among values that no block would choose.
  template <class Payload>
  KOKKOS_FORCEINLINE_FUNCTION static double around_block(Payload const& payload, int row, int col) {
    if (auto const sum = static_cast<double>(payload.block_sum(payload.values)); math::isnan(sum)) return sum;
    int const corner = payload.block().corner;
    unsigned const own_row = row - (corner >> 1);
    unsigned const own_col = col - (corner & 1);
    return own_row < 2 && own_col < 2 ? payload.values[2 * own_row + own_col]
                                      : -std::numeric_limits<double>::infinity();
  }

  KOKKOS_FORCEINLINE_FUNCTION static double ratio(double a, double b) {
    double const quotient = a / b;
    return b != 0 ? quotient : 0;
  }

  template <bool Full, class At>
  KOKKOS_FORCEINLINE_FUNCTION static OneEta of_block(At const& at) {
    double v[3][3];
    repeat<9>([&](int i) { v[i / 3][i % 3] = at(i / 3, i % 3); });
    auto const sum_at = [&](int r, int c) { return (v[r][c] + v[r][c + 1]) + (v[r + 1][c] + v[r + 1][c + 1]); };
    bool const is_lower = max(sum_at(1, 0), sum_at(1, 1)) > max(sum_at(0, 0), sum_at(0, 1));
    double const left = is_lower ? sum_at(1, 0) : sum_at(0, 0);
    double const right = is_lower ? sum_at(1, 1) : sum_at(0, 1);
    bool const is_right = right > left;
    double const sum = is_right ? right : left;
    auto const corner = static_cast<int>((is_lower ? 2.0 : 0.0) + (is_right ? 1.0 : 0.0));
    auto const across = [&](int r, int c) { return is_right ? v[r][c + 1] : v[r][c]; };
    auto const block = [&](int r, int c) { return is_lower ? across(r + 1, c) : across(r, c); };
    if constexpr (Full)
      return {ratio(block(0, 1) + block(1, 1), sum), ratio(block(1, 0) + block(1, 1), sum), corner, sum};
    auto const down = [&](int r) { return is_lower ? v[r + 1][1] : v[r][1]; };
    return {ratio(across(1, 1), across(1, 0) + across(1, 1)), ratio(down(1), down(0) + down(1)), corner, sum};
  }

  template <bool Full, class At>
  KOKKOS_FORCEINLINE_FUNCTION static OneEta of_centre(At const& at) {
    auto const row = [&](int r) { return at(r, 0) + at(r, 1) + at(r, 2); };
    auto const col = [&](int c) { return at(0, c) + at(1, c) + at(2, c); };
    double const sum = row(0) + row(1) + row(2);
    if constexpr (Full) return {ratio(col(2) - col(0), sum), ratio(row(2) - row(0), sum), 0, sum};
    return {ratio(at(1, 2) - at(1, 0), row(1)), ratio(at(2, 1) - at(0, 1), col(1)), 0, sum};
  }

  Payloads clusters;
  EtaKind kind;
  bool is_of_block;
};

}  // namespace thresher::detail
