#pragma once

// Few pixels are above the join threshold. So one pass over the frames leaves a bit for each pixel, and all other steps
// work on the list of those that join, which is in raster order. Touching entries are united in a forest whose roots
// are the first of each component, and the roots then collect whole numbers, so that no result depends on timing.

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Holds the arguments that all the steps share.
struct ComponentLaunch {
  float const* values;
  float const* join;
  float const* seed;
  int cols;
  int pixels;
  int words;  // of bits in a frame
  Index frames;
  std::uint32_t* bits;
  Index const* entries_before = nullptr;  // each word

  // These have a value for each entry of the list. The last four mean something only for a root.
  std::int32_t* pixel = nullptr;
  std::int32_t* parent = nullptr;
  Index* tally = nullptr;              // the pixels in its low 32 bits, and the seeds above
  Index* sum = nullptr;                // in units of 1 / scale_of
  unsigned long long* peak = nullptr;  // the highest value's bits, and then the complement of its pixel
  std::int32_t* is_cluster = nullptr;

  KOKKOS_FORCEINLINE_FUNCTION float peak_of(int root) const {
    return same_bits<float>(static_cast<std::uint32_t>(peak[root] >> 32));
  }

  /// Returns the power of 2 that brings the peak just below 2^34. The sum of 2^28 pixels then still fits.
  KOKKOS_FORCEINLINE_FUNCTION double scale_of(int root) const {
    return same_bits<double>(static_cast<std::uint64_t>(1023 + 160 - (peak[root] >> 55)) << 52);
  }
};

/// Sets the bit of each pixel that joins, and counts those of each word.
template <class Exec>
struct JoinBitsKernel : ComponentLaunch {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  static constexpr int tile = tuned<Exec>(32, 512);  // words
  using TeamType = Team<Exec, threads>;
  struct Shared {};

  std::int32_t* counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& /*unused*/) const {
    Index const tiles = divide_up(words, tile);
    Index const frame = team.index() / tiles;
    int const first = static_cast<int>(team.index() % tiles) * tile;
    for (int word = first + team.warp(); word < min(first + tile, words); word += TeamType::warps) {
      float const* const own = values + frame * pixels + 32 * word;
      float const* const limits = join + 32 * word;
      int const count = min(32, pixels - 32 * word);
      std::uint32_t set = 0;
      for (int k = team.lane(); k < count; k += TeamType::lanes) {
        std::uint32_t const is_above = own[k] > limits[k] ? 1 : 0;
        std::uint32_t const is_finite = own[k] <= std::numeric_limits<float>::max() ? 1 : 0;
        set |= (is_above & is_finite) << k;
      }
      set = team.warp_sum(set);
      if (team.lane() != 0) continue;
      bits[frame * words + word] = set;
      counts[frame * words + word] = count_bits(set);
    }
  }
};

/// Each step needs all of the one before, and so is a launch of its own.
enum class ComponentStep : std::uint8_t { list, unite, measure, add };

/// Takes one step for a part of a frame. On a CPU one thread has a whole frame, and so needs no atomics.
template <class Exec>
struct ComponentKernel : ComponentLaunch {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  struct Shared {};

  ComponentStep step;
  int parts;  // of a frame

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    ComponentKernel const self = *this;  // which no store can change
    self.run(team.index() / parts, static_cast<int>(team.index() % parts) * threads + team.rank(), parts * threads);
  }

  KOKKOS_FORCEINLINE_FUNCTION void run(Index frame, int first, int stride) const {
    if (step == ComponentStep::list) {
      for (int word = first; word < words; word += stride) list(frame, word);
      return;
    }
    Index const end = entries_before[(frame + 1) * words];
    for (Index i = entries_before[frame * words] + first; i < end; i += stride) {
      auto const entry = static_cast<int>(i);
      if (step == ComponentStep::unite) unite_with_earlier(frame, entry);
      if (step == ComponentStep::measure) measure(entry, values[frame * pixels + pixel[entry]]);
      if (step == ComponentStep::add) add(entry, values[frame * pixels + pixel[entry]]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void list(Index frame, int word) const {
    auto entry = static_cast<int>(entries_before[frame * words + word]);
    for (std::uint32_t set = bits[frame * words + word]; set != 0; set &= set - 1, ++entry) {
      pixel[entry] = 32 * word + lowest_bit(set);
      parent[entry] = entry;
      tally[entry] = sum[entry] = 0;
      peak[entry] = 0;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void unite_with_earlier(Index frame, int entry) const {
    int const p = pixel[entry];
    auto const unite_if_set = [&](int other) {
      Index const word = frame * words + (other >> 5);
      std::uint32_t const bit = 1U << (other & 31);
      if ((bits[word] & bit) == 0) return false;
      unite(entry, static_cast<int>(entries_before[word]) + count_bits(bits[word] & (bit - 1)));
      return true;
    };
    // The pixel above touches the other three neighbours, and the one to the left touches the one above it.
    bool const has_above = p >= cols;
    if (has_above && unite_if_set(p - cols)) return;
    int const col = p % cols;
    if (col > 0 && !unite_if_set(p - 1) && has_above) unite_if_set(p - cols - 1);
    if (has_above && col + 1 < cols) unite_if_set(p - cols + 1);
  }

  /// This halves the path on its way. Other threads may do the same, as any ancestor serves as a parent.
  KOKKOS_FORCEINLINE_FUNCTION int root_of(int entry) const {
    std::int32_t volatile* const up = parent;
    for (int next = up[entry]; next != entry; next = up[entry]) {
      int const beyond = up[next];
      if (beyond != next) up[entry] = beyond;
      entry = beyond;
    }
    return entry;
  }

  KOKKOS_FORCEINLINE_FUNCTION void unite(int a, int b) const {
    for (a = root_of(a), b = root_of(b); a != b; a = root_of(a), b = root_of(b)) {
      int const later = max(a, b);
      if constexpr (is_gpu<Exec>) {
        if (Kokkos::atomic_compare_exchange(parent + later, later, min(a, b)) == later) return;
      } else {
        parent[later] = min(a, b);
        return;
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void measure(int entry, float value) const {
    int const root = root_of(entry);
    increase(tally[root], value > seed[pixel[entry]] ? 1 + (Index{1} << 32) : 1);
    unsigned long long const key = static_cast<unsigned long long>(same_bits<std::uint32_t>(value)) << 32 |
                                   ~static_cast<std::uint32_t>(pixel[entry]);
    if constexpr (is_gpu<Exec>) {
      Kokkos::atomic_fetch_max(peak + root, key);
    } else {
      peak[root] = max(peak[root], key);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(int entry, float value) const {
    int const root = root_of(entry);
    increase(sum[root], static_cast<Index>(::rint(value * scale_of(root))));
    is_cluster[entry] = tally[entry] >> 32 != 0 ? 1 : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void increase(Index& counter, Index amount) {
    if constexpr (is_gpu<Exec>) {
      add_atomically(counter, amount);
    } else {
      counter += amount;
    }
  }
};

/// Writes the clusters. It takes an item for each entry, and for each offset.
struct CopyComponents : ComponentLaunch {
  Index entries;
  Index const* clusters_before;
  Index* offsets;
  std::uint16_t* x;
  std::uint16_t* y;
  std::int32_t* size;
  double* energy;
  float* highest;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    if (i <= frames) offsets[i] = clusters_before[entries_before[i * words]];
    if (i >= entries || is_cluster[i] == 0) return;
    auto const root = static_cast<int>(i);
    Index const place = clusters_before[i];
    std::uint32_t const p = ~static_cast<std::uint32_t>(peak[root]);
    x[place] = static_cast<std::uint16_t>(p % cols);
    y[place] = static_cast<std::uint16_t>(p / cols);
    size[place] = static_cast<std::int32_t>(tally[root] & 0x7FFFFFFF);
    energy[place] = static_cast<double>(sum[root]) / scale_of(root);
    highest[place] = peak_of(root);
  }
};

}  // namespace thresher::detail
