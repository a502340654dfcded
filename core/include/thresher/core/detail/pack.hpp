#pragma once

// A GPU reaches its memory bandwidth only when each thread moves 16 bytes at a time.

#include <thresher/core/detail/backend.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace thresher::detail {

inline constexpr std::size_t pack_bytes = 16;

/// Elements in a pack, so that the widest of the types fills 16 bytes.
template <class... T>
inline constexpr int pack_length = static_cast<int>(pack_bytes / std::max({sizeof(T)...}));

template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T values[N];
};

template <int N, class T>
bool is_aligned(T const* data) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(Pack<T, N>) == 0;
}

/// `Aligned` promises that `data` is aligned as the pack is. Host code passes false: its compiler packs by itself.
template <int N, bool Aligned, class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, N> load_pack(T const* data) {
  if constexpr (Aligned) {
    return *reinterpret_cast<Pack<T, N> const*>(data);
  } else {
    Pack<T, N> pack;
    THRESHER_UNROLL
    for (int k = 0; k < N; ++k) pack.values[k] = data[k];
    return pack;
  }
}

template <bool Aligned, class T, int N>
KOKKOS_FORCEINLINE_FUNCTION void store_pack(T* data, Pack<T, N> const& pack) {
  if constexpr (Aligned) {
    *reinterpret_cast<Pack<T, N>*>(data) = pack;
  } else {
    THRESHER_UNROLL
    for (int k = 0; k < N; ++k) data[k] = pack.values[k];
  }
}

/// Calls `launch` with std::true_type where packs can be moved whole, and with std::false_type elsewhere.
template <class Exec, class Launch>
void dispatch_alignment([[maybe_unused]] bool aligned, Launch const& launch) {
  if constexpr (is_gpu<Exec>) {
    if (aligned) return launch(std::true_type{});
  }
  launch(std::false_type{});
}

/// Points to one input of an element-wise kernel.
template <std::size_t Position, class T>
struct Operand {
  T value;
};

template <class Positions, class... T>
struct ZipOf;

/// Walks several arrays in step.
template <std::size_t... I, class... T>
struct ZipOf<std::index_sequence<I...>, T...> : Operand<I, T const*>... {
  template <int N>
  struct Packs : Operand<I, Pack<T, N>>... {
    template <class F, class... First>
    KOKKOS_FORCEINLINE_FUNCTION auto apply(F const& f, [[maybe_unused]] int k, First&... first) const {
      return f(first..., Operand<I, Pack<T, N>>::value.values[k]...);
    }
  };

  explicit ZipOf(T const*... data) : Operand<I, T const*>{data}... {}

  template <int N>
  bool aligned_at([[maybe_unused]] Index i) const {
    return (is_aligned<N>(Operand<I, T const*>::value + i) && ...);
  }

  /// f(first..., a[i], b[i], ...)
  template <class F, class... First>
  KOKKOS_FORCEINLINE_FUNCTION auto apply(F const& f, [[maybe_unused]] Index i, First&... first) const {
    return f(first..., Operand<I, T const*>::value[i]...);
  }

  template <int N, bool Aligned>
  KOKKOS_FORCEINLINE_FUNCTION Packs<N> load([[maybe_unused]] Index i) const {
    return {{load_pack<N, Aligned>(Operand<I, T const*>::value + i)}...};
  }
};

template <class... T>
using Zip = ZipOf<std::index_sequence_for<T...>, T...>;

/// A contiguous one-dimensional View that kernels on `Exec` can reach.
template <class View, class Exec>
concept VectorOn = Kokkos::is_view<View>::value && static_cast<int>(View::rank) == 1 &&
                   !std::is_same_v<typename View::array_layout, Kokkos::LayoutStride> &&
                   static_cast<bool>(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible);

template <class View>
using ElementOf = typename View::non_const_value_type;

}  // namespace thresher::detail
