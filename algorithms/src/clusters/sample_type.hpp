#pragma once

#include "clusters/types.hpp"

#include <thresher/core/array.hpp>

namespace thresher::detail {

/// Throws std::invalid_argument for frames of a type that the kernels do not read.
inline SampleType sample_type_of(NumberType type) {
  if (type == NumberType::of<std::uint16_t>()) return SampleType::uint16;
  if (type == NumberType::of<std::uint32_t>()) return SampleType::uint32;
  if (type == NumberType::of<float>()) return SampleType::float32;
  throw std::invalid_argument(message("clusters: the frames are ", type.swapped ? "byte-swapped " : "", type.name(),
                                      ", but must be uint16, uint32 or float32"));
}

}  // namespace thresher::detail
