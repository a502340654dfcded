#pragma once

#include <thresher/core/detail/backend.hpp>

#include <utility>

namespace thresher::detail {

template <class Body, int... I>
KOKKOS_FORCEINLINE_FUNCTION void repeat_for(Body const& body, std::integer_sequence<int, I...> /*unused*/) {
  (body(I), ...);
}

/// body(0) to body(Count - 1), unrolled for certain: a loop around it must vectorise.
template <int Count, class Body>
KOKKOS_FORCEINLINE_FUNCTION void repeat(Body const& body) {
  repeat_for(body, std::make_integer_sequence<int, Count>{});
}

}  // namespace thresher::detail
