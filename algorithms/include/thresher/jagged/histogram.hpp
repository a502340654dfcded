#pragma once

// Any kernel's functor can fill these histograms. Values are compared with the edges in double, and weights are summed
// as integers, in steps of 2^-250, so the result depends on no order.

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/intrinsics.hpp>
#include <thresher/jagged/detail/binning.hpp>
#include <thresher/jagged/tally.hpp>

#include <functional>

namespace thresher::jagged {

/// Holds one entry of a histogram with one or two axes.
struct Entry {
  double x;
  /// A histogram with one axis ignores this.
  double y = 0;
  double weight = 1;
};

template <class Exec>
class Histogram;

/// A functor captures this to fill a histogram. It is good while that histogram lives.
class Filler {
 public:
  KOKKOS_FORCEINLINE_FUNCTION void operator()(double x) const { (*this)({.x = x}); }

  /// Returns false for a weight that the histogram cannot take, and `Histogram::values` will then throw. So it does if
  /// the histogram has more than two axes.
  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Entry const& entry) const {
    return takes_entries_ ? add(slot_of(entry), entry.weight) : refuse();
  }

  /// Takes a value for each axis, however many the histogram has.
  KOKKOS_FORCEINLINE_FUNCTION bool at(double const* values, double weight = 1) const {
    return add(cell_of(values), weight);
  }

  /// This and `add` are the two halves of `at`. One cell serves all layers of a histogram.
  KOKKOS_FORCEINLINE_FUNCTION int cell_of(double const* values) const {
    if (axis_count_ == 1) return x_.slot(values[0]);
    if (!has_flows_) return slot_of(values);
    int cell = 0;
    for (int a = 0; a < axis_count_; ++a) cell = cell * (axes_[a].bins + Tally::outside) + axes_[a].slot(values[a]);
    return cell;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool add(int cell, double weight) const {
    if (weighted_ ? !(detail::math::fabs(weight) < FixedPoint::limit) : weight != 1) return refuse();
    std::int64_t* const entries = own_words() + cell;
    add_to(*entries, 1);
    if (weighted_) {
      add_real(entries + plane_size_, weight);
      add_real(entries + (1 + FixedPoint::limbs) * plane_size_, weight * weight);
    }
    return true;
  }

 private:
  template <class Exec>
  friend class Histogram;

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t* own_words() const {
    return words_ + (detail::worker_index() & copy_mask_) * copy_size_;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool refuse() const {
    add_to(own_words()[plane_size_ - 1], 1);
    return false;
  }

  KOKKOS_FORCEINLINE_FUNCTION int slot_of(double const* values) const {
    int bin = 0;
    int bins = 1;
    unsigned flows = 0;  // a bit each for underflow, overflow and NaN
    for (int a = 0; a < axis_count_; ++a) {
      int const slot = axes_[a].slot(values[a]);
      if (slot >= axes_[a].bins) flows |= 1U << (slot - axes_[a].bins);
      bin = bin * axes_[a].bins + (slot < axes_[a].bins ? slot : 0);
      bins *= axes_[a].bins;
    }
    return flows == 0 ? bin : bins + ((flows & 4) != 0 ? 2 : (flows & 1) != 0 ? 0 : 1);
  }

  /// Does the same from the copies of the first two axes, which a kernel has at hand without a load.
  KOKKOS_FORCEINLINE_FUNCTION int slot_of(Entry const& entry) const {
    int const x = x_.slot(entry.x);
    if (y_.bins == 0) return x;
    int const y = y_.slot(entry.y);
    if (x < x_.bins && y < y_.bins) return x * y_.bins + y;
    int const flow = x == x_.bins + 2 || y == y_.bins + 2 ? 2 : x == x_.bins || y == y_.bins ? 0 : 1;
    return x_.bins * y_.bins + flow;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_to(std::int64_t& word, std::int64_t amount) const {
    is_shared_ ? detail::add_atomically(word, amount) : void(word += amount);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_real(std::int64_t* limbs, double value) const {
    constexpr int bits = FixedPoint::bits;
    constexpr std::uint64_t one = 1;
    auto const stored = detail::same_bits<std::uint64_t>(value);
    int const place = static_cast<int>(stored >> 52 & 0x7FF) - 1075 - FixedPoint::lowest;
    std::uint64_t const digits = ((stored & ((one << 52) - 1)) | one << 52) >> detail::min(detail::max(-place, 0), 63);
    int const shift = detail::max(place, 0) % bits;
    THRESHER_UNROLL
    for (int k = 0; k < 3; ++k) {
      auto const digit =
          static_cast<std::int64_t>((k == 0 ? digits << shift : digits >> (k * bits - shift)) & ((one << bits) - 1));
      if (digit != 0) add_to(limbs[(detail::max(place, 0) / bits + k) * plane_size_], value < 0 ? -digit : digit);
    }
  }

  detail::Binning x_{};
  detail::Binning y_{};
  detail::Binning const* axes_ = nullptr;
  // Threads or teams add to copies of their own, as far as memory allows. A layer has a plane for the entries and for
  // each limb, so a CPU never touches the pages of those limbs that no weight reaches.
  std::int64_t* words_ = nullptr;
  int copy_size_ = 0;
  int copy_mask_ = 0;
  int plane_size_ = 0;
  std::uint8_t axis_count_ = 0;
  bool takes_entries_ = true;
  bool has_flows_ = false;
  bool weighted_ = false;
  bool is_shared_ = true;
};

/// Asks for more than the bins of one histogram.
struct Layers {
  /// Each layer is a histogram of its own, with the same axes.
  int count = 1;
  /// This keeps apart what falls outside each axis, as a Tally describes. Such a histogram takes no `Entry`.
  bool has_flows = false;
};

/// Owns a histogram's bins on the device.
template <class Exec>
class Histogram {
 public:
  /// Makes an empty one, and waits for `exec`. Profilers show the kernel of `count` as `label`.
  Histogram(Exec const& exec, HistogramOptions const& options, std::string label = "thresher::jagged::count",
            Layers layers = {});

  Filler const& filler() const { return filler_; }
  Filler filler(int layer) const;

  /// Enqueues the counting of a whole column, much faster than a filler would. It needs one axis and no weights.
  void count(Exec const& exec, Vector<double const, Exec> const& values) const;
  void count(Exec const& exec, Vector<float const, Exec> const& values) const;

  /// Waits for `exec`.
  HistogramValues values(Exec const& exec) const { return tally(exec).values(); }
  /// Gives the same before rounding, so that the histograms of several processes add up exactly. Both are for
  /// the first layer.
  Tally tally(Exec const& exec) const;
  /// Hands over each layer in turn, and gives the host's memory back meanwhile. The bins mean nothing afterwards.
  void drain(Exec const& exec, std::function<void(int layer, Tally)> const& use) const { visit(exec, true, use); }

 private:
  int planes() const { return options_.weighted ? Tally::weighted_planes : 1; }
  Index layer_size() const { return Index{filler_.plane_size_} * planes(); }
  void visit(Exec const& exec, bool drains, std::function<void(int layer, Tally)> const& use) const;
  template <class Real>
  void count_any(Exec const& exec, Vector<Real const, Exec> const& values) const;

  HistogramOptions options_;
  std::string label_;
  Layers layers_;
  Vector<double, Exec> edges_;
  Vector<std::int64_t, Exec> words_;
  Filler filler_;
};

}  // namespace thresher::jagged
