#pragma once

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) makes random bits as a function of a counter, so any thread on
// any backend can draw any part of a sequence.

#include <cstdint>

namespace thresher {

/// Holds the 128 bits that one counter gives.
struct RandomBits {
  std::uint32_t words[4];
};

constexpr RandomBits philox(std::uint64_t seed, std::uint64_t stream, std::uint64_t counter) {
  auto const low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  auto const high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  RandomBits x{{low(counter), high(counter), low(stream), high(stream)}};
  for (std::uint32_t round = 0; round < 10; ++round) {
    std::uint64_t const first = std::uint64_t{0xD2511F53} * x.words[0];
    std::uint64_t const second = std::uint64_t{0xCD9E8D57} * x.words[2];
    x = {{high(second) ^ x.words[1] ^ (low(seed) + round * 0x9E3779B9U), low(second),
          high(first) ^ x.words[3] ^ (high(seed) + round * 0xBB67AE85U), low(first)}};
  }
  return x;
}

/// A multiple of 2^-53 in [0, 1).
constexpr double unit_double(std::uint32_t high, std::uint32_t low) {
  return static_cast<double>((std::uint64_t{high} << 32 | low) >> 11) * 0x1p-53;
}

}  // namespace thresher
