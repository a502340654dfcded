#include <thresher/jagged/detail/ordering.hpp>

namespace thresher::detail {
namespace {

/// Writes the offsets of one set of lists, or of two joined, from 0. Also clears a word, if given one.
struct SumOffsets {
  Index const* first;
  Index const* second;
  Index* out;
  Index* cleared;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*same*/, Index event) const {
    out[event] = (first == nullptr ? 0 : first[event] - first[0]) + (second == nullptr ? 0 : second[event] - second[0]);
    if (event == 0 && cleared != nullptr) *cleared = 0;
  }
};

/// Counts from the start of the joined list, or with `side` 1 from its end.
struct PlaceJoined {
  Index const* own;
  Index const* joined;
  int side;
  Index shift;
  Index* index;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index event, Index object) const {
    index[joined[event + side] + object - own[event + side]] = object + shift;
  }
};

/// In this merge sort each object finds its own place: by counting in the first runs, and by bisection after that.
/// A list goes to and fro between two buffers, and starts in the one that has it end in `index`.
struct SortPass {
  static constexpr Index first_run = 32;

  Index const* offsets;
  double const* keys;
  Index* index;
  Index* spare;
  Index* longest;
  Index run;  // of those that are merged; 0 in the first pass

  KOKKOS_FORCEINLINE_FUNCTION bool precedes(Index a, Index b) const {
    bool const a_is_nan = math::isnan(keys[a]);
    bool const b_is_nan = math::isnan(keys[b]);
    return a_is_nan != b_is_nan ? b_is_nan : keys[a] < keys[b] || (!(keys[a] > keys[b]) && a < b);
  }

  KOKKOS_FORCEINLINE_FUNCTION Index* buffer(Index size, Index sorted) const {
    bool is_last = true;
    for (; sorted < size; sorted *= 2) is_last = !is_last;
    return is_last ? index : spare;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index event, Index object) const {
    Index const begin = offsets[event];
    Index const size = offsets[event + 1] - begin;
    Index const base = begin - offsets[0];
    Index const place = object - begin;
    if (run == 0) {
      Index const start = place & -first_run;
      Index rank = start;
      for (Index other = start; other < min(start + first_run, size); ++other)
        rank += precedes(begin + other, object) ? 1 : 0;
      buffer(size, first_run)[base + rank] = object;
      if (place == first_run)
        Kokkos::atomic_fetch_max(reinterpret_cast<unsigned long long*>(longest), static_cast<unsigned long long>(size));
    } else if (size > run) {
      Index const* const from = buffer(size, run) + base;
      Index const sibling = min((place & -run) ^ run, size);
      Index low = sibling;
      for (Index high = min(sibling + run, size); low < high;) {
        Index const middle = (low + high) >> 1;
        precedes(from[middle], from[place]) ? low = middle + 1 : high = middle;
      }
      buffer(size, 2 * run)[base + (place & -(2 * run)) + (place & (run - 1)) + low - sibling] = from[place];
    }
  }
};

/// Only the device knows how many passes the longest list needs.
template <class Exec>
struct MergeKernel : ObjectKernel<Exec, SortPass, false> {
  using Base = ObjectKernel<Exec, SortPass, false>;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, Base::threads> const& team,
                                              typename Base::Shared& shared) const {
    if (this->body.run == 0 || *this->body.longest > this->body.run) Base::operator()(team, shared);
  }
};

}  // namespace

template <class Exec>
void sort_lists(Exec const& exec, Span lists, double const* keys, Index* offsets, Index* index, Index* spare) {
  Index* const longest = spare + lists.objects;
  visit_objects(exec, "thresher::jagged::offsets", flat(lists.events + 1),
                SumOffsets{lists.offsets, nullptr, offsets, longest});
  auto const teams = min<Index>(divide_up(lists.objects, MergeKernel<Exec>::most), 1024);
  for (Index run = 0; run < lists.objects; run = max(2 * run, SortPass::first_run)) {
    launch_teams(exec, "thresher::jagged::sort", teams,
                 MergeKernel<Exec>{{lists, {lists.offsets, keys, index, spare, longest, run}, true, {}, teams}});
  }
}

template <class Exec>
void join_lists(Exec const& exec, Span first, Span second, Index shift, Index* offsets, Index* index) {
  visit_objects(exec, "thresher::jagged::offsets", flat(first.events + 1),
                SumOffsets{first.offsets, second.offsets, offsets, nullptr});
  visit_objects(exec, "thresher::jagged::concatenate", first, PlaceJoined{first.offsets, offsets, 0, 0, index});
  visit_objects(exec, "thresher::jagged::concatenate", second, PlaceJoined{second.offsets, offsets, 1, shift, index});
}

#define THRESHER_INSTANTIATE(Exec)                                                    \
  template void sort_lists(Exec const&, Span, double const*, Index*, Index*, Index*); \
  template void join_lists(Exec const&, Span, Span, Index, Index*, Index*);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
