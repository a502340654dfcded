#pragma once

// The types of frames and payloads are chosen at run time, so that each kernel is compiled only for each size and
// state.

#include <cstdint>

namespace thresher::detail {

/// Names the types of samples that the kernels read.
enum class SampleType : std::uint8_t { uint16, uint32, float32 };
/// Names the type of a cluster's values. With `none`, only the spectrum and the hit map are filled.
enum class PayloadType : std::uint8_t { int32, int16, float32, none };

constexpr std::int64_t bytes_in(SampleType type) { return type == SampleType::uint16 ? 2 : 4; }
constexpr std::int64_t bytes_in(PayloadType type) {
  return type == PayloadType::none ? 0 : type == PayloadType::int16 ? 2 : 4;
}

/// Describes a stack of frames in the form that kernels take.
struct RawFrames {
  void const* data;
  SampleType type;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t cols;
  /// A receiver sets every bit of the samples that never arrived. This many side by side are taken for such padding,
  /// and fewer for saturated pixels. A source that cannot saturate in that way makes it 1.
  int least_padding;

  constexpr std::int64_t frame_bytes() const { return rows * cols * bytes_in(type); }
  constexpr RawFrames part(std::int64_t first, std::int64_t frames) const {
    return {static_cast<char const*>(data) + first * frame_bytes(), type, frames, rows, cols, least_padding};
  }
};

}  // namespace thresher::detail
