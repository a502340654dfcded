#pragma once

#include <thresher/core/detail/pack.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Applies a functor to each element, moving the elements in packs.
template <class Exec, bool Aligned, class F, class Out, class... In>
struct TransformKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int width = pack_length<Out, In...>;
  // A GPU thread needs several packs in flight, which several inputs already give it.
  static constexpr int depth = sizeof...(In) < 2 ? 4 : 1;
  static constexpr int tile = tuned<Exec>(threads * depth * width, 8192);
  struct Shared {};

  F f;
  Out* out;
  Zip<In...> in;
  Index head;  // elements before the first aligned pack of `out`
  Index size;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    if (team.index() == 0) one_by_one(team.rank(), head);
    Index const first = head + team.index() * tile;
    if constexpr (is_gpu<Exec>) {
      if (first + tile <= size) return whole_packs(first + team.rank() * width);
    }
    one_by_one(first + team.rank(), min(first + tile, size));
  }

  KOKKOS_FORCEINLINE_FUNCTION void whole_packs(Index first) const {
    typename Zip<In...>::template Packs<width> packs[depth];
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) packs[d] = in.template load<width, Aligned>(first + d * threads * width);
    THRESHER_UNROLL
    for (int d = 0; d < depth; ++d) {
      Pack<Out, width> result;
      THRESHER_UNROLL
      for (int k = 0; k < width; ++k) result.values[k] = packs[d].apply(f, k);
      store_pack<true>(out + first + d * threads * width, result);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void one_by_one(Index begin, Index end) const {
    // Local copies, which no store to `out` can change.
    auto const self = *this;
    THRESHER_INDEPENDENT
    for (Index i = begin; i < end; i += threads) self.out[i] = self.in.apply(self.f, i);
  }
};

template <class A, class B>
bool same_or_apart(A const& a, B const& b) {
  auto const address = [](void const* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  std::uintptr_t const a_end = address(a.data() + a.size());
  std::uintptr_t const b_end = address(b.data() + b.size());
  return (address(a.data()) == address(b.data()) && a_end == b_end) || a_end <= address(b.data()) ||
         b_end <= address(a.data());
}

/// Enqueues out[i] = f(in[i]...), for Views of any alignment. `out` may be one of the inputs, but may not overlap one
/// in any other way.
template <class Exec, class F, VectorOn<Exec> Out, VectorOn<Exec>... In>
void transform(Exec const& exec, std::string const& label, F const& f, Out const& out, In const&... in) {
  Index const size = length(out);
  (require(length(in) == size, label, ": an input has ", length(in), " elements and the output ", size), ...);
  require((same_or_apart(in, out) && ...), label, ": the output overlaps part of an input");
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

/// Gives the same value for every element.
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
