#pragma once

// This reduction's order of operations depends on the length and the backend alone: not on threads, alignment or
// run. An operation is a struct with
//
//   using Value = ...;                                  // trivially copyable and constructible
//   Value identity() const;
//   void operator()(Value& sum, In... elements) const;  // takes one element of each input
//   void join(Value& sum, Value const& other) const;
//   Result finish(Value const& sum) const;
//
// or one with `Value` and `on_device()`, which may read device memory and returns such a struct.

#include <thresher/core/detail/pack.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

template <class Op>
concept MadeOnDevice = requires(Op op) { op.on_device(); };

template <class Op>
KOKKOS_FORCEINLINE_FUNCTION auto make_operation(Op const& op) {
  if constexpr (MadeOnDevice<Op>) {
    return op.on_device();
  } else {
    return op;
  }
}

/// Reduces each team's part of the input to one partial value.
template <class Exec, bool Aligned, class Op, class... In>
struct PartialReduceKernel {
  using Value = typename Op::Value;
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  // A GPU thread has several packs in flight. A CPU thread has as many sums as fill a few SIMD registers.
  static constexpr int width = tuned<Exec>(pack_length<In...>, 32);
  static constexpr int depth = tuned<Exec>(4, 1);
  static constexpr int sums_per_thread = tuned<Exec>(1, width);
  static constexpr int step = threads * depth * width;
  struct Shared {
    Value values[Team<Exec, threads>::warps];
  };

  Op operation;
  Zip<In...> in;
  Index size;
  Index tile;  // a multiple of `step`
  Value* partials;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const op = make_operation(operation);
    Value sums[sums_per_thread];
    for (auto& sum : sums) sum = op.identity();
    Index first = team.index() * tile;
    Index const end = min(first + tile, size);
    for (; first + step <= end; first += step) add_step(op, first + team.rank() * width, sums);
    for (Index i = first + team.rank(); i < end; i += threads) in.apply(op, i, sums[0]);

    for (int k = 1; k < sums_per_thread; ++k) op.join(sums[0], sums[k]);
    Value const total = team.reduce(op, sums[0], shared.values);
    if (team.rank() == 0) partials[team.index()] = total;
  }

  template <class Made>
  KOKKOS_FORCEINLINE_FUNCTION void add_step(Made const& op, Index first, Value (&sums)[sums_per_thread]) const {
    if constexpr (is_gpu<Exec>) {
      typename Zip<In...>::template Packs<width> packs[depth];
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) packs[d] = in.template load<width, Aligned>(first + d * threads * width);
      THRESHER_UNROLL
      for (int k = 0; k < depth * width; ++k) packs[k / width].apply(op, k % width, sums[0]);
    } else {
      THRESHER_INDEPENDENT
      for (int k = 0; k < width; ++k) in.apply(op, first + k, sums[k]);
    }
  }
};

/// Joins the partial values in a fixed order.
template <class Exec, class Op, class Result>
struct FinalReduceKernel {
  using Value = typename Op::Value;
  static constexpr int threads = tuned<Exec>(1024, 1);
  static constexpr int resident = 1;
  struct Shared {
    Value values[Team<Exec, threads>::warps];
  };

  Op operation;
  Value const* partials;
  Index count;
  Result* result;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const op = make_operation(operation);
    Value sum = op.identity();
    for (Index i = team.rank(); i < count; i += threads) op.join(sum, partials[i]);
    sum = team.reduce(op, sum, shared.values);
    if (team.rank() == 0) *result = op.finish(sum);
  }
};

/// Owns the workspace of reductions of any length and operation. Use it on one instance at a time.
template <class Exec>
class Reducer {
 public:
  Reducer(Exec const& exec, std::string const& label)
      : partials_(allocate<std::uint64_t>(exec, label, max_teams * max_value_bytes / sizeof(std::uint64_t))) {}

  /// Enqueues the reduction of the inputs into `*result`, which kernels on `Exec` must be able to write.
  template <class Op, class Result, VectorOn<Exec> First, VectorOn<Exec>... Rest>
  void operator()(Exec const& exec, std::string const& label, Op const& op, Result* result, First const& first,
                  Rest const&... rest) const {
    using Value = typename Op::Value;
    static_assert(sizeof(Value) <= max_value_bytes);
    Index const size = length(first);
    (require(length(rest) == size, label, ": the inputs have ", size, " and ", length(rest), " elements"), ...);

    auto* const partials = reinterpret_cast<Value*>(partials_.data());
    Index const tile = max<Index>(divide_up(size, max_teams * min_tile), 1) * min_tile;
    Index const teams = divide_up(size, tile);
    Zip<ElementOf<First>, ElementOf<Rest>...> const zip(first.data(), rest.data()...);
    constexpr int width = pack_length<ElementOf<First>, ElementOf<Rest>...>;
    dispatch_alignment<Exec>(zip.template aligned_at<width>(0), [&](auto aligned) {
      using Kernel = PartialReduceKernel<Exec, decltype(aligned)::value, Op, ElementOf<First>, ElementOf<Rest>...>;
      static_assert(min_tile % Kernel::step == 0);
      launch_teams(exec, label, teams, Kernel{op, zip, size, tile, partials});
    });
    launch_teams(exec, label + "_finish", 1, FinalReduceKernel<Exec, Op, Result>{op, partials, teams, result});
  }

 private:
  static constexpr Index max_teams = 8192;
  static constexpr Index min_tile = 16384;
  static constexpr std::size_t max_value_bytes = 32;

  Vector<std::uint64_t, Exec> partials_;
};

/// Adds elements up in `T`.
template <class T>
struct Sum {
  using Value = T;
  KOKKOS_FORCEINLINE_FUNCTION T identity() const { return 0; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(T& sum, T element) const { sum += element; }
  KOKKOS_FORCEINLINE_FUNCTION void join(T& sum, T other) const { sum += other; }
  KOKKOS_FORCEINLINE_FUNCTION T finish(T sum) const { return sum; }
};

}  // namespace thresher::detail
