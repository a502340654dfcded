#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace thresher::sht {

/// Describes skies of one size that are to go through the device and back, as bytes and without Kokkos.
struct Traffic {
  /// The skies have the numbers from `first` to `end` - 1.
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t input_bytes = 0;
  std::int64_t output_bytes = 0;
  /// Fills a sky's input, on a thread that may not call Kokkos.
  std::function<void(std::int64_t sky, std::span<std::byte> input)> read{};
  /// Enqueues what fills the output. Both addresses are the device's. It may change an input that `read` has filled.
  std::function<void(std::int64_t sky, std::byte* input, std::byte* output)> work{};
  /// Takes the outputs in order, on a thread that may not call Kokkos.
  std::function<void(std::int64_t sky, std::span<std::byte const> output)> write{};
  /// Where all inputs already lie in pinned memory, this points to them, and `read` is not called.
  std::byte const* pinned = nullptr;
  /// Where the first sky's input is on the device already, this points to it, and `read` is not called for that sky.
  std::byte* first_on_device = nullptr;
};

}  // namespace thresher::sht
