#pragma once

// These kernels call a functor once for each object or event. All enqueue, and allocate nothing. A functor that takes
// (event, object) can read any column of the events too, which broadcasts it.

#include <thresher/jagged/detail/bodies.hpp>
#include <thresher/jagged/detail/ordering.hpp>
#include <thresher/jagged/lists.hpp>

namespace thresher::jagged {

/// Calls f(event, object), in no order.
template <class Exec, class F>
void for_each(Exec const& exec, Lists<Exec> const& lists, F const& f) {
  detail::visit_objects(exec, "thresher::jagged::for_each", lists.span(), f);
}

/// Calls f(event), in no order.
template <class Exec, class F>
void for_each_event(Exec const& exec, Index events, F const& f) {
  require(events >= 0, "jagged::for_each_event: events is ", events);
  detail::visit_objects(exec, "thresher::jagged::for_each_event", detail::flat(events), detail::OfEvent<F>{f});
}

/// Sets out[object] = f(event, object).
template <class Exec, class F, detail::VectorOn<Exec> Out>
void map(Exec const& exec, Lists<Exec> const& lists, F const& f, Out const& out) {
  detail::require_room("map", "out", out, lists.objects);
  detail::visit_objects(exec, "thresher::jagged::map", lists.span(),
                        detail::StoreOf<F, detail::ElementOf<Out>>{f, out.data()});
}

/// Keeps the objects for which keep(event, object) holds, in order.
template <class Exec, class Keep>
void filter(Exec const& exec, Workspace<Exec>& work, Lists<Exec> const& lists, Keep const& keep,
            Selection<Exec> const& out) {
  detail::require_events("filter", out.offsets, lists.events());
  detail::require_room("filter", "out.index", out.index, lists.objects);
  work.marks.filter(exec, "thresher::jagged::filter", lists.span(), keep, {out.offsets.data(), out.index.data()});
}

/// Keeps the events for which keep(event) holds, in order, as the one list of `out`, a Selection(exec, 1, events).
template <class Exec, class Keep>
void select(Exec const& exec, Workspace<Exec>& work, Index events, Keep const& keep, Selection<Exec> const& out) {
  require(events >= 0, "jagged::select: events is ", events);
  detail::require_events("select", out.offsets, 1);
  detail::require_room("select", "out.index", out.index, events);
  work.marks.filter(exec, "thresher::jagged::select", {nullptr, 1, events}, detail::OfEvent<Keep>{keep},
                    {out.offsets.data(), out.index.data()});
}

/// Sets out[k] = column[selection.index[k]], for its objects.
template <class Exec, detail::VectorOn<Exec> In, detail::VectorOn<Exec> Out>
void gather(Exec const& exec, Selection<Exec> const& selection, In const& column, Out const& out) {
  map(exec, selection.lists(), detail::Through<detail::ElementOf<In>>{selection.index.data(), column.data()}, out);
}

/// Sets out[event] to the column's value for the event's object number place(event), counted from the end if negative,
/// or `missing` if there is no such object.
template <class Exec, class Place, detail::VectorOn<Exec> In, detail::VectorOn<Exec> Out>
void pick(Exec const& exec, Lists<Exec> const& lists, Place const& place, In const& column, Out const& out,
          detail::ElementOf<Out> missing) {
  detail::require_room("pick", "column", column, lists.objects);
  detail::require_room("pick", "out", out, lists.events());
  detail::visit_objects(exec, "thresher::jagged::pick", detail::flat(lists.events()),
                        detail::Pick<Place, detail::ElementOf<In>, detail::ElementOf<Out>>{
                            lists.offsets.data(), place, column.data(), out.data(), missing});
}

/// Holds a selection, and room to sort it in.
template <class Exec>
struct Order : Selection<Exec> {
  Order(Exec const& exec, Lists<Exec> const& lists)
      : Selection<Exec>(exec, lists),
        keys(allocate<double>(exec, "thresher::jagged::keys", lists.objects)),
        spare(allocate<Index>(exec, "thresher::jagged::spare", lists.objects + 1)) {}

  Vector<double, Exec> keys;
  Vector<Index, Exec> spare;
};

/// Orders each event's objects by rising key(event, object), with NaN last. Equal keys keep their order.
template <class Exec, class Key>
void sort(Exec const& exec, Lists<Exec> const& lists, Key const& key, Order<Exec> const& out) {
  detail::require_events("sort", out.offsets, lists.events());
  map(exec, lists, key, out.keys);
  detail::sort_lists(exec, lists.span(), out.keys.data(), out.offsets.data(), out.index.data(), out.spare.data());
}

/// Lists each event's objects of `first`, and then those of `second`. An entry of `out.index` is one of `first`'s
/// objects, or `first.objects` plus one of `second`'s.
template <class Exec>
void concatenate(Exec const& exec, Lists<Exec> const& first, Lists<Exec> const& second, Selection<Exec> const& out) {
  require(first.events() == second.events(), "jagged::concatenate: the lists have ", first.events(), " and ",
          second.events(), " events");
  detail::require_events("concatenate", out.offsets, first.events());
  detail::require_room("concatenate", "out.index", out.index, first.objects + second.objects);
  detail::join_lists(exec, first.span(), second.span(), first.objects, out.offsets.data(), out.index.data());
}

}  // namespace thresher::jagged
