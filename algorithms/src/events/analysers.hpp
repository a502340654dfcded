#pragma once

// These two kinds of Analyser are slow to compile, so each has a source file of its own.

#include <thresher/events/analyser.hpp>

namespace thresher::detail {

template <class Exec>
std::unique_ptr<events::Analyser<Exec>> adl_analyser(Exec const& exec, events::Recipe const& recipe);
template <class Exec>
std::unique_ptr<events::Analyser<Exec>> interpreter(Exec const& exec, events::Recipe const& recipe);

/// Shows `size` values of a block.
template <class T, class Exec>
Vector<T const, Exec> view_in_block(std::byte const* data, std::size_t position, Index size) {
  return Vector<T const, Exec>(reinterpret_cast<T const*>(data + position), size);
}

}  // namespace thresher::detail
