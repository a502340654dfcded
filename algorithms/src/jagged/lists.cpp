#include <thresher/core/detail/scan.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/jagged/detail/bodies.hpp>
#include <thresher/jagged/lists.hpp>

namespace thresher::detail {
namespace {

/// Lists the marked objects, and then counts those before each offset.
struct ListMarked {
  Span lists;
  std::uint32_t const* words;
  Index const* positions;
  Index word_items;
  Filtered out;

  KOKKOS_FORCEINLINE_FUNCTION Index before(Index object) const {
    return positions[object >> 5] + count_bits(words[object >> 5] & ((1U << (object & 31)) - 1));
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*same*/, Index item) const {
    if (Index const event = item - word_items; event >= 0) {
      Index const offset = lists.offsets == nullptr ? event * lists.objects : lists.offsets[event];
      Index const kept = out.offsets[event] = before(min(max<Index>(offset, 0), lists.objects));
      if (event == lists.events && out.total != nullptr) *out.total = kept;
    } else {
      Index position = positions[item];
      for (std::uint32_t bits = words[item]; bits != 0; bits &= bits - 1)
        out.index[position++] = 32 * item + lowest_bit(bits);
    }
  }
};

struct FindFault {
  Span lists;
  std::uint64_t* first;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*same*/, Index event) const {
    Index const begin = lists.offsets[event];
    Index const end = lists.offsets[event + 1];
    if (begin < 0 || begin > end || end > lists.objects)
      Kokkos::atomic_fetch_min(first, static_cast<std::uint64_t>(event));
  }
};

/// Gives the list sizes of the events in `chosen`, or of all.
struct Sizes {
  Index const* offsets;
  Index const* chosen;
  Index* out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*same*/, Index k) const {
    Index const event = chosen == nullptr ? k : chosen[k];
    out[k] = offsets[event + 1] - offsets[event];
  }
};

struct TakeObjects {
  Index const* offsets;
  Index const* chosen;
  Filtered out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index k, Index object) const {
    out.index[object] = offsets[chosen[k]] + object - out.offsets[k];
  }
};

Index checked(Index count, char const* name) {
  require(count >= 0, "jagged: ", name, " is ", count);
  return count;
}

}  // namespace

template <class Exec>
Marks<Exec>::Marks(Exec const& exec, Index capacity)
    : capacity_(checked(capacity, "capacity")),
      words_(allocate<std::uint32_t>(exec, "thresher::jagged::marks", capacity / 32 + 1)),
      counts_(allocate<std::int32_t>(exec, "thresher::jagged::mark_counts", capacity / 32 + 1)),
      positions_(allocate<Index>(exec, "thresher::jagged::positions", capacity / 32 + 2)),
      chain_(exec, "thresher::jagged::chain", capacity + 1) {}

template <class Exec>
void Marks<Exec>::scan(Exec const& exec, Vector<Index const, Exec> const& sizes, Vector<Index, Exec> const& offsets) {
  exclusive_scan(exec, "thresher::jagged::offsets", chain_, sizes, offsets);
}

template <class Exec>
void Marks<Exec>::list(Exec const& exec, Span lists, Filtered out) {
  Index const words = lists.objects / 32 + 1;
  exclusive_scan(exec, "thresher::jagged::count_marks", chain_, slice(counts_, 0, words),
                 slice(positions_, 0, words + 1));
  visit_objects(exec, "thresher::jagged::list_marks", flat(words + lists.events + 1),
                ListMarked{lists, words_.data(), positions_.data(), words, out});
}

template <class Exec>
PieceStorage<Exec>::PieceStorage(Exec const& exec)
    : used_(allocate<unsigned long long>(exec, "thresher::jagged::pieces_used", 1)),
      jobs_(allocate<Index>(exec, "thresher::jagged::pieces", Pieces::capacity)),
      partials_(allocate<char>(exec, "thresher::jagged::partials", Pieces::capacity * Pieces::partial_bytes)) {
  fill(exec, "thresher::jagged::clear", used_, 0);
}

}  // namespace thresher::detail

namespace thresher::jagged {

template <class Exec>
Selection<Exec>::Selection(Exec const& exec, Index events, Index objects)
    : offsets(thresher::allocate<Index>(exec, "thresher::jagged::offsets", detail::checked(events, "events") + 1)),
      index(thresher::allocate<Index>(exec, "thresher::jagged::index", detail::checked(objects, "objects"))) {}

template <class Exec>
Index Selection<Exec>::size(Exec const& exec) const {
  return to_host(exec, thresher::slice(offsets, length(offsets) - 1, length(offsets))).front();
}

template <class Exec>
Workspace<Exec>::Workspace(Exec const& exec, Index capacity) : marks(exec, capacity), pieces(exec) {}

template <class Exec>
void check(Exec const& exec, Lists<Exec> const& lists) {
  constexpr std::uint64_t none = ~std::uint64_t{0};
  auto const first = to_device(exec, "thresher::jagged::fault", std::vector{none});
  detail::visit_objects(exec, "thresher::jagged::check", detail::flat(lists.events()),
                        detail::FindFault{lists.span(), first.data()});
  std::uint64_t const event = to_host(exec, first).front();
  thresher::require(event == none, "jagged: the offsets of event ", event, " decrease, or point outside the ",
                    lists.objects, " objects");
}

template <class Exec>
void sizes(Exec const& exec, Lists<Exec> const& lists, std::type_identity_t<Vector<Index, Exec>> const& out) {
  detail::require_room("sizes", "out", out, lists.events());
  detail::visit_objects(exec, "thresher::jagged::sizes", detail::flat(lists.events()),
                        detail::Sizes{lists.offsets.data(), nullptr, out.data()});
}

template <class Exec>
void offsets(Exec const& exec, Workspace<Exec>& work, std::type_identity_t<Vector<Index const, Exec>> const& sizes,
             std::type_identity_t<Vector<Index, Exec>> const& out) {
  work.marks.scan(exec, sizes, out);
}

template <class Exec>
void take(Exec const& exec, Workspace<Exec>& work, Lists<Exec> const& lists,
          std::type_identity_t<Vector<Index const, Exec>> const& events, Selection<Exec> const& out) {
  Index const count = length(events);
  detail::require_events("take", out.offsets, count);
  detail::require_room("take", "out.index", out.index, lists.objects);
  thresher::require(count <= work.marks.capacity(), "jagged::take: ", count, " events, but the workspace was made for ",
                    work.marks.capacity());
  detail::visit_objects(exec, "thresher::jagged::sizes", detail::flat(count),
                        detail::Sizes{lists.offsets.data(), events.data(), out.offsets.data()});
  work.marks.scan(exec, thresher::slice(out.offsets, 0, count), out.offsets);
  detail::visit_objects(
      exec, "thresher::jagged::take", out.lists().span(),
      detail::TakeObjects{lists.offsets.data(), events.data(), {out.offsets.data(), out.index.data()}});
}

}  // namespace thresher::jagged

namespace thresher {

#define THRESHER_INSTANTIATE(Exec)                                                                     \
  template class detail::Marks<Exec>;                                                                  \
  template class detail::PieceStorage<Exec>;                                                           \
  template struct jagged::Selection<Exec>;                                                             \
  template struct jagged::Workspace<Exec>;                                                             \
  template void jagged::check(Exec const&, Lists<Exec> const&);                                        \
  template void jagged::sizes<Exec>(Exec const&, Lists<Exec> const&, Vector<Index, Exec> const&);      \
  template void jagged::offsets<Exec>(Exec const&, Workspace<Exec>&, Vector<Index const, Exec> const&, \
                                      Vector<Index, Exec> const&);                                     \
  template void jagged::take<Exec>(Exec const&, Workspace<Exec>&, Lists<Exec> const&,                  \
                                   Vector<Index const, Exec> const&, Selection<Exec> const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
