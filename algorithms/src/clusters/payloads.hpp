#pragma once

// The kernels that take clusters read their payloads through these types, whatever the size and the type of number.

#include <thresher/clusters/finder.hpp>
#include <thresher/clusters/selection.hpp>
#include <thresher/core/detail/intrinsics.hpp>
#include <thresher/core/detail/repeat.hpp>

namespace thresher::detail {

/// Reads one payload of K x K values.
template <class T>
struct PayloadOf {
  using Value = T;
  using Sum = std::conditional_t<std::is_integral_v<T>, Index, double>;

  T const* values;
  int size;

  /// Says where the brightest 2x2 block around the centre starts, and which of the four it is.
  struct Block {
    T const* first;
    int corner;
  };

  /// Returns the first value of the 3x3 centre, which a 2x2 payload does not have.
  KOKKOS_FORCEINLINE_FUNCTION T const* centre() const { return values + (size / 2 - 1) * (size + 1); }
  KOKKOS_FORCEINLINE_FUNCTION Sum at(T const* first, int row, int col) const { return first[row * size + col]; }

  KOKKOS_FORCEINLINE_FUNCTION Sum block_sum(T const* first) const {
    return (at(first, 0, 0) + at(first, 0, 1)) + (at(first, 1, 0) + at(first, 1, 1));
  }

  KOKKOS_FORCEINLINE_FUNCTION double sum() const {
    Sum total = 0;
    for (int i = 0; i < size * size; ++i) total += values[i];
    return static_cast<double>(total);
  }

  /// A 2x2 payload is its own block, and its highest value is taken for the centre.
  KOKKOS_FORCEINLINE_FUNCTION Block block() const {
    if (size == 2) return {values, 3 - first_largest(values[0], values[1], values[2], values[3])};
    T const* const c = centre();
    int const corner = first_largest(block_sum(c), block_sum(c + 1), block_sum(c + size), block_sum(c + size + 1));
    return {c + (corner >> 1) * size + (corner & 1), corner};
  }

 private:
  /// This has no branch, since a CPU could not predict one.
  KOKKOS_FORCEINLINE_FUNCTION static int first_largest(Sum a, Sum b, Sum c, Sum d) {
    int const is_lower = max(c, d) > max(a, b) ? 1 : 0;
    int const are_right = (b > a ? 1 : 0) | (d > c ? 2 : 0);
    return 2 * is_lower + (are_right >> is_lower & 1);
  }
};

/// Points to the payloads of a list of clusters.
class Payloads {
 public:
  /// Throws unless `data` is [cluster, K, K], of a type that clusters have.
  explicit Payloads(Array const& data) : data_(data.data), type_(data.type) {
    require(data.shape.size() == 3 && data.shape[1] == data.shape[2] && data.shape[1] >= 2 &&
                data.shape[1] <= max_cluster_size,
            "clusters: the data must be [cluster, K, K], with K from 2 to ", max_cluster_size);
    require(is_payload_type(type_), "clusters: the data is ", type_.name(),
            ", but must be int16, int32, float32 or float64");
    count = data.shape[0];
    size = static_cast<int>(data.shape[1]);
  }

  /// Also throws unless each cluster has its centre.
  explicit Payloads(ClusterArrays const& clusters) : Payloads(clusters.data) {
    for (Array const* const own : {&clusters.x, &clusters.y}) {
      require(own->type == NumberType::of<std::uint16_t>() && own->shape == Array::Shape{count},
              "clusters: x and y must each be ", count, " values of uint16, as there are so many payloads");
    }
    x = static_cast<std::uint16_t const*>(clusters.x.data);
    y = static_cast<std::uint16_t const*>(clusters.y.data);
  }

  /// Returns what `use` makes of the PayloadOf cluster `i`.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION auto visit(Index i, Use const& use) const {
    if (type_.kind == NumberType::Kind::real) return type_.bytes == 4 ? use(of<float>(i)) : use(of<double>(i));
    return type_.bytes == 4 ? use(of<std::int32_t>(i)) : use(of<std::int16_t>(i));
  }

  /// Calls use(k, payload) for `length` clusters from `first` on. The usual size gets a loop of its own on a CPU.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void visit_run(Index first, int length, Use const& use) const {
    visit(first, [&](auto start) {
      auto const loop = [&](int side) {
        for (int k = 0; k < length; ++k) use(k, decltype(start){start.values + k * side * side, side});
      };
      size == 3 && !on_gpu() ? loop(3) : loop(size);
    });
  }

  Index count = 0;
  int size = 0;
  std::uint16_t const* x = nullptr;
  std::uint16_t const* y = nullptr;

 private:
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION PayloadOf<T> of(Index i) const {
    return {static_cast<T const*>(data_) + i * size * size, size};
  }

  void const* data_;
  NumberType type_;
};

/// Finds values among the equal bins [low, high) of a jagged::Bins, whose edges are on the device.
struct EqualBins {
  double const* edges;
  int count;
  double low;
  double high;
  double scale = count / (high - low);

  /// Returns -1 outside them. The guess may be one off, so the edges decide.
  KOKKOS_FORCEINLINE_FUNCTION int find(double value) const {
    if (!(value >= low && value < high)) return -1;
    int const guess = min(static_cast<int>((value - low) * scale), count - 1);
    return guess - (value < edges[guess] ? 1 : 0) + (value >= edges[guess + 1] ? 1 : 0);
  }
};

}  // namespace thresher::detail
