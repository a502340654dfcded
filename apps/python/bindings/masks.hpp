#pragma once

// The two files that bind the sky share these.

#include "bindings/call.hpp"

namespace thresher::python {

inline void stop_if_cancelled() {
  if (is_cancelled()) throw engine::Cancelled();
}

inline engine::Skies& skies_of(engine::Engine& engine) { return engine.skies(); }

/// Needs the types of `bind_sht`, which calls it.
void bind_masks(nb::module_& module);

}  // namespace thresher::python
