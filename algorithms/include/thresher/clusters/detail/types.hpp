#pragma once

// The types of frames and payloads are chosen at run time, so that each kernel is compiled only for each size and
// state.

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace thresher::detail {

enum class SampleType : std::uint8_t { uint16, uint32, float32 };
/// With `none`, only the spectrum and the hit map are filled.
enum class PayloadType : std::uint8_t { int32, int16, float32, none };

constexpr std::int64_t bytes_in(SampleType type) { return type == SampleType::uint16 ? 2 : 4; }
constexpr std::int64_t bytes_in(PayloadType type) {
  return type == PayloadType::none ? 0 : type == PayloadType::int16 ? 2 : 4;
}

template <class T>
constexpr SampleType sample_type() {
  static_assert(std::is_same_v<T, std::uint16_t> || std::is_same_v<T, std::uint32_t> || std::is_same_v<T, float>);
  return std::is_same_v<T, float> ? SampleType::float32 : sizeof(T) == 2 ? SampleType::uint16 : SampleType::uint32;
}

template <class T>
constexpr PayloadType payload_type() {
  static_assert(std::is_same_v<T, std::int16_t> || std::is_same_v<T, std::int32_t> || std::is_same_v<T, float>);
  return std::is_same_v<T, float> ? PayloadType::float32 : sizeof(T) == 2 ? PayloadType::int16 : PayloadType::int32;
}

struct RawFrames {
  void const* data;
  SampleType type;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t cols;
  /// A receiver sets every bit of the samples that never arrived. This many side by side are taken for such padding,
  /// and fewer for saturated pixels. A source that cannot saturate in that way makes it 1.
  int least_padding = 8;

  constexpr std::int64_t frame_bytes() const { return rows * cols * bytes_in(type); }
  constexpr RawFrames part(std::int64_t first, std::int64_t frames) const {
    return {static_cast<char const*>(data) + first * frame_bytes(), type, frames, rows, cols, least_padding};
  }
};

/// One batch's clusters on the host. `offsets` start at 0.
struct HostClusters {
  std::span<std::int64_t const> offsets;
  std::span<std::uint16_t const> x;
  std::span<std::uint16_t const> y;
  std::span<std::byte const> data;
};

}  // namespace thresher::detail
