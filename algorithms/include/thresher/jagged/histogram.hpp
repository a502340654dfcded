#pragma once

// Histograms that any kernel's functor can fill. Values are compared with the edges in double, and weights are summed
// as integers, in steps of 2^-250, so the result depends on no order.

#include <thresher/core/detail/binning.hpp>
#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/intrinsics.hpp>
#include <thresher/jagged/detail/tally.hpp>

namespace thresher::jagged {

struct Entry {
  double x;
  /// Ignored in one dimension.
  double y = 0;
  double weight = 1;
};

template <class Exec>
class Histogram;

/// For a functor to capture. It is good while its histogram lives.
class Filler {
 public:
  KOKKOS_FORCEINLINE_FUNCTION void operator()(double x) const { (*this)({.x = x}); }

  /// Returns false for a weight that the histogram cannot take, and `Histogram::values` will then throw.
  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Entry const& entry) const {
    std::int64_t* const words = words_ + (detail::worker_index() & copy_mask_) * copy_size_;
    if (weighted_ ? !(detail::math::fabs(entry.weight) < detail::FixedPoint::limit) : entry.weight != 1) {
      add(words[refused_], 1);
      return false;
    }
    std::int64_t* const bin = words + slot_of(entry) * (weighted_ ? detail::Tally::weighted_stride : 1);
    add(*bin, 1);
    if (weighted_) {
      add_real(bin + 1, entry.weight);
      add_real(bin + 1 + detail::FixedPoint::limbs, entry.weight * entry.weight);
    }
    return true;
  }

 private:
  template <class Exec>
  friend class Histogram;

  KOKKOS_FORCEINLINE_FUNCTION int slot_of(Entry const& entry) const {
    int const x = x_.slot(entry.x);
    if (y_.bins == 0) return x;
    int const y = y_.slot(entry.y);
    if (x < x_.bins && y < y_.bins) return x * y_.bins + y;
    int const flow = x == x_.bins + 2 || y == y_.bins + 2 ? 2 : x == x_.bins || y == y_.bins ? 0 : 1;
    return x_.bins * y_.bins + flow;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(std::int64_t& word, std::int64_t amount) const {
    is_shared_ ? detail::add_atomically(word, amount) : void(word += amount);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_real(std::int64_t* limbs, double value) const {
    constexpr int bits = detail::FixedPoint::bits;
    constexpr std::uint64_t one = 1;
    auto const stored = detail::same_bits<std::uint64_t>(value);
    int const place = static_cast<int>(stored >> 52 & 0x7FF) - 1075 - detail::FixedPoint::lowest;
    std::uint64_t const digits = ((stored & ((one << 52) - 1)) | one << 52) >> detail::min(detail::max(-place, 0), 63);
    int const shift = detail::max(place, 0) % bits;
    THRESHER_UNROLL
    for (int k = 0; k < 3; ++k) {
      auto const digit =
          static_cast<std::int64_t>((k == 0 ? digits << shift : digits >> (k * bits - shift)) & ((one << bits) - 1));
      if (digit != 0) add(limbs[detail::max(place, 0) / bits + k], value < 0 ? -digit : digit);
    }
  }

  detail::Binning x_{};
  detail::Binning y_{};
  // Threads or teams add to copies of their own, as far as memory allows.
  std::int64_t* words_ = nullptr;
  int copy_size_ = 0;
  int copy_mask_ = 0;
  int refused_ = 0;
  bool weighted_ = false;
  bool is_shared_ = true;
};

template <class Exec>
class Histogram {
 public:
  /// Empty. Waits for `exec`.
  Histogram(Exec const& exec, HistogramOptions const& options);

  Filler const& filler() const { return filler_; }

  /// Waits for `exec`.
  HistogramValues values(Exec const& exec) const { return tally(exec).values(); }
  /// The same before rounding, for thresher's own use.
  detail::Tally tally(Exec const& exec) const;

 private:
  HistogramOptions options_;
  Vector<double, Exec> edges_;
  Vector<std::int64_t, Exec> words_;
  Filler filler_;
};

}  // namespace thresher::jagged
