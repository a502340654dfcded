#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace thresher::detail {

/// Copies on the host without reading the target first, which an ordinary store to a line outside the cache must do.
/// Another thread may read the target only after `finish_copies_past_cache`.
inline void copy_past_cache(void* target, void const* source, std::size_t bytes) {
  auto* const to = static_cast<std::byte*>(target);
  auto const* const from = static_cast<std::byte const*>(source);
  std::size_t done = 0;
#if defined(__SSE2__) && !defined(__CUDA_ARCH__)
  done = std::min(-reinterpret_cast<std::uintptr_t>(to) % 16, bytes);
  std::memcpy(to, from, done);
  for (; done + 16 <= bytes; done += 16)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<__m128i const*>(from + done)));
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

inline void finish_copies_past_cache() {
#if defined(__SSE2__) && !defined(__CUDA_ARCH__)
  _mm_sfence();
#endif
}

}  // namespace thresher::detail
