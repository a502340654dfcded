#pragma once

#include <thresher/core/detail/pack.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

template <class Exec, bool Aligned, class F, class Out, class... In>
struct TransformKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int width = pack_length<Out, In...>;
  static constexpr int tile = tuned<Exec>(threads * width, 8192);
  struct Shared {};

  F f;
  Out* out;
  Zip<In...> in;
  Index head;  // elements before the first aligned pack of `out`
  Index size;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    if (team.index() == 0 && team.rank() == 0) one_by_one(0, head);
    Index const first = head + team.index() * tile + team.rank() * width;
    if constexpr (is_gpu<Exec>) {
      if (first + width <= size) return whole_pack(first);
    }
    one_by_one(first, min(first + tile / threads, size));
  }

  KOKKOS_FORCEINLINE_FUNCTION void whole_pack(Index first) const {
    auto const packs = in.template load<width, Aligned>(first);
    Pack<Out, width> result;
    THRESHER_UNROLL
    for (int k = 0; k < width; ++k) result.values[k] = packs.apply(f, k);
    store_pack<true>(out + first, result);
  }

  KOKKOS_FORCEINLINE_FUNCTION void one_by_one(Index begin, Index end) const {
    // Local copies, which no store to `out` can change.
    auto const self = *this;
    THRESHER_INDEPENDENT
    for (Index i = begin; i < end; ++i) self.out[i] = self.in.apply(self.f, i);
  }
};

/// Enqueues out[i] = f(in[i]...), for Views of any alignment. `out` may be one of the inputs, but may not overlap one
/// in any other way.
template <class Exec, class F, VectorOn<Exec> Out, VectorOn<Exec>... In>
void transform(Exec const& exec, std::string const& label, F const& f, Out const& out, In const&... in) {
  Index const size = length(out);
  (require(length(in) == size, label, ": an input has ", length(in), " elements and the output ", size), ...);
  if (size == 0) return;

  constexpr int width = pack_length<ElementOf<Out>, ElementOf<In>...>;
  Index head = 0;
  while (head < size && !is_aligned<width>(out.data() + head)) ++head;
  Zip<ElementOf<In>...> const zip(in.data()...);
  dispatch_alignment<Exec>(zip.template aligned_at<width>(head), [&](auto aligned) {
    using Kernel = TransformKernel<Exec, decltype(aligned)::value, F, ElementOf<Out>, ElementOf<In>...>;
    launch_teams(exec, label, divide_up(size, Kernel::tile), Kernel{f, out.data(), zip, head, size});
  });
}

template <class T>
struct Constant {
  T value;
  KOKKOS_FORCEINLINE_FUNCTION T operator()() const { return value; }
};

/// Enqueues out[i] = value.
template <class Exec, VectorOn<Exec> Out>
void fill(Exec const& exec, std::string const& label, Out const& out, ElementOf<Out> value) {
  transform(exec, label, Constant<ElementOf<Out>>{value}, out);
}

}  // namespace thresher::detail
