#pragma once

// These convert between HEALPix's two orders of pixels. Both enqueue. nside must be a power of 2, and the Views must
// not overlap.

#include <thresher/sht/views.hpp>

namespace thresher::sht {

template <class Exec>
void nested_to_ring(Exec const& exec, RealIn<Exec> nested, RealOut<Exec> ring);

template <class Exec>
void ring_to_nested(Exec const& exec, RealIn<Exec> ring, RealOut<Exec> nested);

}  // namespace thresher::sht
