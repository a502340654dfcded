// This kernel changes a map between HEALPix's two orders.

#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/sht/ordering.hpp>

namespace thresher::detail {
namespace {

/// A row is a patch of the sky, so both orders find their pixels close together.
struct Reorder {
  static constexpr int patch = 4096;
  int order;
  Matrix in;
  Matrix out;
  bool to_ring;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    share.each(row * patch, min((row + 1) * patch, static_cast<int>(in.length)), [&](int nested) {
      int const ring = sht::ring_from_nested(order, nested);
      for (Index first = 0; first < in.count * in.length; first += in.length) {
        out.set(first + (to_ring ? ring : nested), in.real(first + (to_ring ? nested : ring)));
      }
    });
  }
};

template <class Exec>
void reorder(Exec const& exec, Matrix const& in, Matrix const& out, bool to_ring) {
  int const order = nested_order(in.length);
  require(in.count == out.count && in.length == out.length, "sht: the input is ", in.count, " x ", in.length,
          ", but the output ", out.count, " x ", out.length);
  require(in.data != out.data || in.count == 0, "sht: a map cannot be reordered in place");
  each_row(exec, "thresher::sht::reorder", static_cast<int>(divide_up(in.length, Reorder::patch)),
           Reorder{order, in, out, to_ring});
}

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
void nested_to_ring(Exec const& exec, RealIn<Exec> nested, RealOut<Exec> ring) {
  detail::reorder(exec, nested, ring, true);
}

template <class Exec>
void ring_to_nested(Exec const& exec, RealIn<Exec> ring, RealOut<Exec> nested) {
  detail::reorder(exec, ring, nested, false);
}

#define THRESHER_INSTANTIATE(Exec)                                        \
  template void nested_to_ring(Exec const&, RealIn<Exec>, RealOut<Exec>); \
  template void ring_to_nested(Exec const&, RealIn<Exec>, RealOut<Exec>);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
