#pragma once

#include <thresher/engine/engine.hpp>

namespace thresher::engine {

class Frames : public Interface {};

}  // namespace thresher::engine
