#pragma once

// Between HEALPix's two orders of pixels. Both enqueue. nside must be a power of 2, and the Views must not overlap.

#include <thresher/sht/detail/harmonics.hpp>

namespace thresher::sht {

template <class Exec, detail::RealRows In, detail::RealRows Out>
  requires detail::Writable<Out>
void nested_to_ring(Exec const& exec, In const& nested, Out const& ring) {
  detail::Harmonics<Exec>::reorder(exec, detail::Rows::of<Exec>(nested), detail::Rows::of<Exec>(ring), true);
}

template <class Exec, detail::RealRows In, detail::RealRows Out>
  requires detail::Writable<Out>
void ring_to_nested(Exec const& exec, In const& ring, Out const& nested) {
  detail::Harmonics<Exec>::reorder(exec, detail::Rows::of<Exec>(ring), detail::Rows::of<Exec>(nested), false);
}

}  // namespace thresher::sht
