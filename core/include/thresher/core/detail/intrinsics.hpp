#pragma once

// Each GPU intrinsic stands here beside its portable twin. On the host a warp has one lane.

#include <thresher/core/detail/solo.hpp>

#include <Kokkos_Core.hpp>
#include <omp.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <thread>

namespace thresher::detail {

KOKKOS_FORCEINLINE_FUNCTION bool on_gpu() {
#ifdef __CUDA_ARCH__
  return true;
#else
  return false;
#endif
}

/// The number of this team on a GPU, and of this thread on the host.
KOKKOS_FORCEINLINE_FUNCTION int worker_index() {
#ifdef __CUDA_ARCH__
  return static_cast<int>(blockIdx.x);
#else
  return Solo::current() != nullptr ? Solo::current()->worker() : omp_get_thread_num();
#endif
}

/// Bit k is the `flag` of lane k. Every lane of the warp must call it.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t ballot(bool flag) {
#ifdef __CUDA_ARCH__
  return __ballot_sync(~0U, flag);
#else
  return flag ? 1U : 0U;
#endif
}

/// The `value` of lane `source`, modulo the warp's size. Every lane of the warp must call it.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T shuffle(T value, [[maybe_unused]] int source) {
#ifdef __CUDA_ARCH__
  std::uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (auto& word : words) word = __shfl_sync(~0U, word, source);
  memcpy(&value, words, sizeof(T));
#endif
  return value;
}

/// A team's barrier, without the test for teams that share a block, which Kokkos's own makes each time.
KOKKOS_FORCEINLINE_FUNCTION void synchronise_block() {
#ifdef __CUDA_ARCH__
  __syncthreads();
#endif
}

/// A barrier for the lanes of one warp.
KOKKOS_FORCEINLINE_FUNCTION void synchronise_warp() {
#ifdef __CUDA_ARCH__
  __syncwarp();
#endif
}

KOKKOS_FORCEINLINE_FUNCTION int count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

/// `bits` must not be 0.
KOKKOS_FORCEINLINE_FUNCTION int lowest_bit(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

/// `bits` must not be 0.
KOKKOS_FORCEINLINE_FUNCTION int highest_bit(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(bits));
#else
  return 31 - std::countl_zero(bits);
#endif
}

/// Reads a word that another team may be writing.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t load_relaxed(std::uint64_t& word) {
#ifdef __CUDA_ARCH__
  return static_cast<std::uint64_t volatile&>(word);
#else
  return std::atomic_ref(word).load(std::memory_order_relaxed);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void store_relaxed(std::uint64_t& word, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  static_cast<std::uint64_t volatile&>(word) = value;
#else
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
#endif
}

/// Sets a flag to 1 that other teams may be setting too.
KOKKOS_FORCEINLINE_FUNCTION void raise_flag(int& flag) {
#ifdef __CUDA_ARCH__
  static_cast<int volatile&>(flag) = 1;
#else
  std::atomic_ref(flag).store(1, std::memory_order_relaxed);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION bool is_raised(int& flag) {
#ifdef __CUDA_ARCH__
  return static_cast<int volatile&>(flag) != 0;
#else
  return std::atomic_ref(flag).load(std::memory_order_relaxed) != 0;
#endif
}

/// Called while waiting for another team, whose thread may need this core.
KOKKOS_FORCEINLINE_FUNCTION void back_off() {
#ifndef __CUDA_ARCH__
  std::this_thread::yield();
#endif
}

/// Keeps a GPU's compiler from working `value` out afresh at each use.
KOKKOS_FORCEINLINE_FUNCTION unsigned kept_in_register(unsigned value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

/// Lets the compiler use the instructions for team scratch, which are faster than those for any address.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T& in_scratch(void* address) {
#ifdef __CUDA_ARCH__
  address = __cvta_shared_to_generic(kept_in_register(static_cast<unsigned>(__cvta_generic_to_shared(address))));
#endif
  return *static_cast<T*>(address);
}

/// The same for an address in global memory, which the compiler cannot trace.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T* in_global(std::uintptr_t address) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
#endif
}

// These change global memory, and on a GPU do not wait for it. Kokkos's own wait, and in 3.4 the signed 64-bit one is a
// loop of compare-and-swap, which contention makes very slow.

KOKKOS_FORCEINLINE_FUNCTION void add_atomically(std::int64_t& counter, std::int64_t amount) {
#ifdef __CUDA_ARCH__
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(&counter)), "l"(amount));
#else
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void set_atomically(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  asm volatile("red.global.or.b32 [%0], %1;" ::"l"(__cvta_generic_to_global(&word)), "r"(bits));
#else
  std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed);
#endif
}

// An `if` would have a GPU's compiler work out each address afresh behind a branch. Both are for global memory, and
// act if `wanted` is not 0. Testing a word's bit takes one instruction, and three if it is first made a bool.

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void load_if(unsigned wanted, T const* address, std::uint32_t& value) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4);
#ifdef __CUDA_ARCH__
  auto const global = __cvta_generic_to_global(address);
  if constexpr (sizeof(T) == 2) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u16 %0, [%1];}"
                 : "+r"(value)
                 : "l"(global), "r"(wanted));
  } else {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u32 %0, [%1];}"
                 : "+r"(value)
                 : "l"(global), "r"(wanted));
  }
#else
  if (wanted != 0) value = *address;
#endif
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void store_if(unsigned wanted, Real* address, Real value) {
#ifdef __CUDA_ARCH__
  auto const global = __cvta_generic_to_global(address);
  if constexpr (sizeof(Real) == 4) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.f32 [%1], %0;}" ::"f"(value), "l"(global),
                 "r"(wanted));
  } else {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.f64 [%1], %0;}" ::"d"(value), "l"(global),
                 "r"(wanted));
  }
#else
  if (wanted != 0) *address = value;
#endif
}

/// Asks a GPU to bring a sector into its L2 cache.
KOKKOS_FORCEINLINE_FUNCTION void prefetch_on_device([[maybe_unused]] void const* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// The same for its L1 cache.
KOKKOS_FORCEINLINE_FUNCTION void prefetch_nearby([[maybe_unused]] void const* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

/// Asks a CPU for a cache line early. A GPU hides that wait behind other warps.
KOKKOS_FORCEINLINE_FUNCTION void prefetch([[maybe_unused]] void const* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address);
#endif
}

}  // namespace thresher::detail
