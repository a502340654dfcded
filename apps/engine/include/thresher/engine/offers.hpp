#pragma once

// A program either links one engine, or loads its engines from a folder. Each of the two ways defines `offers`.

#include <thresher/engine/engine.hpp>

#include <functional>
#include <vector>

namespace thresher::engine {

/// Is an engine that may be loaded for a backend.
struct Offer {
  Backend backend = Backend::openmp;
  /// The compute capability that it is compiled for, or 0 if only the engine itself can tell.
  int architecture = 0;
  std::string name;
  /// Always returns the same engine, or throws the reason why it does not load.
  std::function<Engine&()> load;
};

/// Lists those that this CPU can run, best first.
std::vector<Offer> const& offers();

}  // namespace thresher::engine
