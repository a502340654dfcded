#pragma once

// These kernels arrange lists anew, as `jagged::sort` and `jagged::concatenate` describe. Their offsets start at 0.

#include <thresher/jagged/detail/object_kernel.hpp>

namespace thresher::detail {

/// `spare` has one element more than there are objects.
template <class Exec>
void sort_lists(Exec const& exec, Span lists, double const* keys, Index* offsets, Index* index, Index* spare);

/// `shift` is added to the objects of `second`.
template <class Exec>
void join_lists(Exec const& exec, Span first, Span second, Index shift, Index* offsets, Index* index);

}  // namespace thresher::detail
