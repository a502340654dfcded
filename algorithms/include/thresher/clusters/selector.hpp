#pragma once

// The stages that follow the finder take ClusterArrays in the memory of their instance. Those may hold payloads of
// int16, int32, float32 or float64.

#include <thresher/clusters/finder.hpp>
#include <thresher/clusters/selection.hpp>

namespace thresher {

/// Borrows a contiguous View whose last index runs fastest.
template <class View>
Array as_array(View const& view) {
  using T = typename View::non_const_value_type;
  static_assert(View::rank <= 1 || std::is_same_v<typename View::array_layout, Kokkos::LayoutRight>);
  require(view.span_is_contiguous(), "a View is not contiguous");
  Array array{const_cast<T*>(view.data()), NumberType::of<T>(), Array::Shape(View::rank)};
  for (std::size_t d = 0; d < array.shape.size(); ++d) array.shape[d] = static_cast<Index>(view.extent(d));
  return array;
}

/// Borrows what a finder has returned.
template <class Exec, class Payload>
ClusterArrays as_arrays(Clusters<Exec, Payload> const& clusters) {
  return {as_array(clusters.offsets), as_array(clusters.x), as_array(clusters.y), as_array(clusters.data)};
}

/// Keeps the clusters that pass a Selection, in their order, and reduces them. Its workspace grows to the longest list.
template <class Exec>
class ClusterSelector {
 public:
  /// Waits.
  ClusterSelector(Exec const& exec, Selection const& selection);
  ClusterSelector(ClusterSelector&&) noexcept;
  ClusterSelector& operator=(ClusterSelector&&) noexcept;
  ~ClusterSelector();

  /// Returns the shape of the data that is kept. Waits if there are cuts. The offsets may be empty, and without cuts so
  /// may x and y.
  Array::Shape mark(ClusterArrays const& clusters);
  /// Enqueues the copy of the clusters that the last `mark` kept, into arrays of the same types and of the new sizes.
  void copy_to(ClusterArrays const& kept);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher
