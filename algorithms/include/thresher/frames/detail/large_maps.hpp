#pragma once

// A large detector's job makes dozens of maps on the host, and each has millions of pixels. Getting their pages one by
// one would take longer than searching thousands of frames, so they get huge pages, and several threads share the work.

#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <future>
#include <memory>
#include <vector>

namespace thresher::detail {

/// Calls `work(begin, end)` for stretches that make up [0, size). Throws what the first of them to fail has thrown.
inline void share_map(std::size_t size, std::function<void(std::size_t, std::size_t)> const& work) {
  std::size_t const shares = std::clamp<std::size_t>(size >> 18, 1, 8);
  std::vector<std::future<void>> later(shares - 1);
  for (std::size_t i = 1; i < shares; ++i)
    later[i - 1] = std::async(std::launch::async, work, size * i / shares, size * (i + 1) / shares);
  work(0, size / shares);
  for (auto& share : later) share.get();
}

/// Calls `work` with each index below `size`.
template <class Work>
void each_of_map(std::size_t size, Work const& work) {
  share_map(size, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) work(i);
  });
}

/// Returns an empty vector that has its pages for `size` values already. Assigning a copy to it keeps those.
template <class T>
std::vector<T> room_for_map(std::size_t size) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t huge_page = 2 << 20;
  std::vector<T> map;
  map.reserve(size);
  void* pages = map.data();
  std::size_t bytes = size * sizeof(T);
  if (bytes < 2 * huge_page) return map;
  std::align(page, page, pages, bytes);
  ::madvise(pages, bytes / page * page, MADV_HUGEPAGE);
  share_map(bytes / sizeof(T), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; i += page / sizeof(T)) static_cast<T volatile*>(pages)[i] = 0;
  });
  return map;
}

template <class T>
std::vector<T> zeroed_map(std::size_t size) {
  std::vector<T> map = room_for_map<T>(size);
  map.resize(size);
  return map;
}

}  // namespace thresher::detail
