#pragma once

// An event with very many combinations is cut into pieces, which a second launch shares out among all teams.

#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Points to the list of pieces on the device, and to their partial results.
struct Pieces {
  static constexpr Index capacity = 1 << 16;
  static constexpr Index most_of_one = 1024;
  static constexpr std::size_t partial_bytes = 32;
  /// One thread of a GPU takes at most so many combinations in a row.
  static constexpr int unit = 32;

  /// A team waits for its longest unit, but each unit begins with a search, which is longer for more members.
  KOKKOS_FORCEINLINE_FUNCTION static constexpr int unit_bits_for(int members) { return members < 3 ? 3 : 5; }

  /// Returns the length of a piece. It depends on the count alone, and so the order of a sum does too.
  KOKKOS_FORCEINLINE_FUNCTION static Index length(Index count) {
    return max<Index>(1 << 16, divide_up(count, most_of_one * unit) * unit);
  }

  /// Lists the pieces of `segment`, if it has several and there is room.
  KOKKOS_FORCEINLINE_FUNCTION bool defer(Index segment, Index count) const {
    if (count <= length(0)) return false;
    Index const pieces = divide_up(count, length(count));
    auto const first = static_cast<Index>(Kokkos::atomic_fetch_add(used, static_cast<unsigned long long>(pieces)));
    bool const fits = first + pieces <= capacity;
    for (Index piece = 0; piece < min(pieces, capacity - first); ++piece) {
      jobs[first + piece] = fits ? segment * most_of_one + piece : -1;
    }
    return fits;
  }

  KOKKOS_FORCEINLINE_FUNCTION Index listed() const { return min(static_cast<Index>(*used), +capacity); }

  template <class Partial>
  KOKKOS_FORCEINLINE_FUNCTION Partial& partial(Index job) const {
    static_assert(sizeof(Partial) <= partial_bytes);
    return static_cast<Partial*>(partials)[job];
  }

  unsigned long long* used;
  Index* jobs;
  void* partials;
};

/// Owns the memory that Pieces points to.
template <class Exec>
class PieceStorage {
 public:
  explicit PieceStorage(Exec const& exec);

  Pieces pieces() const { return {used_.data(), jobs_.data(), partials_.data()}; }

 private:
  Vector<unsigned long long, Exec> used_;
  Vector<Index, Exec> jobs_;
  Vector<char, Exec> partials_;
};

}  // namespace thresher::detail
