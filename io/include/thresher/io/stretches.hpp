#pragma once

// These functions work on sets of positions, such as the samples of a frame that never arrived, which are kept as
// stretches of consecutive ones.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace thresher::io {

/// Covers the positions from `begin` to `end` - 1.
struct Stretch {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  auto operator<=>(Stretch const&) const = default;
};

using Stretches = std::vector<Stretch>;

/// Returns the same positions in rising order, in stretches that do not touch. The functions below take sets in this
/// form.
inline Stretches merged(Stretches all) {
  if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
  Stretches result;
  for (Stretch const& next : all) {
    if (next.size() <= 0) continue;
    if (result.empty() || next.begin > result.back().end) result.push_back(next);
    result.back().end = std::max(result.back().end, next.end);
  }
  return result;
}

/// Adds the positions of `set` that lie in `window` to `out`, with `shift` added to each.
inline void add_within(Stretches const& set, Stretch window, std::int64_t shift, Stretches& out) {
  for (auto next = std::ranges::upper_bound(set, window.begin, {}, &Stretch::end);
       next != set.end() && next->begin < window.end; ++next) {
    out.push_back({std::max(next->begin, window.begin) + shift, std::min(next->end, window.end) + shift});
  }
}

/// Returns the positions in `whole` that are not in `set`, which must lie within it.
inline Stretches complement(Stretches const& set, Stretch whole) {
  Stretches rest;
  for (Stretch const& next : set) {
    if (next.begin > whole.begin) rest.push_back({whole.begin, next.begin});
    whole.begin = next.end;
  }
  if (whole.size() > 0) rest.push_back(whole);
  return rest;
}

inline std::int64_t size_of(Stretches const& set) {
  std::int64_t total = 0;
  for (Stretch const& next : set) total += next.size();
  return total;
}

/// Returns the bytes of those elements of an array.
template <class Byte>
std::span<Byte> bytes_of(std::span<Byte> array, Stretch elements, std::size_t element_bytes) {
  return array.subspan(elements.begin * element_bytes, elements.size() * element_bytes);
}

}  // namespace thresher::io
