#pragma once

#include <thresher/engine/engine.hpp>

namespace thresher::engine {

class Events : public Interface {};

}  // namespace thresher::engine
