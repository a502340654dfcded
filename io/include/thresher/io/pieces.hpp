#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <vector>

namespace thresher::io {

/// Calls `work(first, count)` for each `piece` of [0, size), on up to `threads` threads. Throws what the first piece to
/// fail would have thrown on one thread. Readers use this, as they may not launch kernels.
inline void in_pieces(std::int64_t size, std::int64_t piece, int threads,
                      std::function<void(std::int64_t, std::int64_t)> const& work) {
  std::int64_t const pieces = (size + piece - 1) / piece;
  std::int64_t const shares = std::clamp<std::int64_t>(pieces, 1, threads);
  auto const take = [&](std::int64_t share) {
    for (std::int64_t i = pieces * share / shares; i < pieces * (share + 1) / shares; ++i)
      work(i * piece, std::min(piece, size - i * piece));
  };
  std::vector<std::future<void>> others;
  for (std::int64_t share = 1; share < shares; ++share) others.push_back(std::async(std::launch::async, take, share));
  take(0);
  for (auto& other : others) other.get();
}

}  // namespace thresher::io
