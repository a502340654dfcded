#pragma once

// These kernels reduce each event's objects, or their combinations, which are never stored. The work is
// shared out by combinations, not by events. A list may have up to 2^31 objects, or 2^21 for triples.

#include <thresher/jagged/detail/combinations.hpp>
#include <thresher/jagged/lists.hpp>
#include <thresher/jagged/operations.hpp>

namespace thresher::jagged {

/// The functor gets (event, object).
template <class Exec>
auto objects(Lists<Exec> const& lists) {
  return detail::Combinations<Exec, 1, true>{{lists.offsets.data()}, lists.events()};
}

/// The functor gets (event, a, b) with a < b.
template <class Exec>
auto pairs(Lists<Exec> const& lists) {
  return detail::Combinations<Exec, 2, true>{{lists.offsets.data()}, lists.events()};
}

/// The functor gets (event, a, b, c) with a < b < c.
template <class Exec>
auto triples(Lists<Exec> const& lists) {
  return detail::Combinations<Exec, 3, true>{{lists.offsets.data()}, lists.events()};
}

/// The functor gets (event, a, b) with a from `first` and b from `second`.
template <class Exec>
auto cross(Lists<Exec> const& first, Lists<Exec> const& second) {
  require(first.events() == second.events(), "jagged::cross: the lists have ", first.events(), " and ", second.events(),
          " events");
  return detail::Combinations<Exec, 2, false>{{first.offsets.data(), second.offsets.data()}, first.events()};
}

/// Enqueues, in one pass, use(event, result) for each event, with the result of `op` on the values of its combinations.
/// `value` is called once for each, so it may also fill a histogram.
template <class Exec, int N, bool Distinct, class Op, class Value, class Use>
void reduce(Exec const& exec, Workspace<Exec>& work, detail::Combinations<Exec, N, Distinct> const& combinations,
            Op const& op, Value const& value, Use const& use) {
  detail::reduce_segments(exec, "thresher::jagged::reduce", work.pieces.pieces(), combinations, op,
                          detail::OfMembers<Value>{value}, detail::OfResult < Use,
                          std::is_same_v<Op, ArgMin> || std::is_same_v < Op, ArgMax >> {use});
}

/// Does the same, with out[event] = result.
template <class Exec, int N, bool Distinct, class Op, class Value, class T, class... Properties>
void reduce(Exec const& exec, Workspace<Exec>& work, detail::Combinations<Exec, N, Distinct> const& combinations,
            Op const& op, Value const& value, Kokkos::View<T*, Properties...> const& out) {
  static_assert(detail::VectorOn<Kokkos::View<T*, Properties...>, Exec>);
  require(length(out) == combinations.events, "jagged::reduce: out has ", out.size(), " elements, but there are ",
          combinations.events, " events");
  reduce(exec, work, combinations, op, value, detail::StoreAt<T>{out.data()});
}

}  // namespace thresher::jagged
