#pragma once

// This header converts stored numbers of any type and byte order to those that kernels take.

#include <thresher/core/array.hpp>

#include <cstddef>
#include <optional>
#include <span>

namespace thresher::io {

/// Converts `out.size()` stored values to a type that `with_type` knows. Returns the position of the
/// first that an integer `T` cannot hold exactly, if there is one.
template <class T>
std::optional<std::size_t> convert(NumberType type, std::byte const* stored, std::span<T> out);

}  // namespace thresher::io
