#pragma once

#include <thresher/engine/engine.hpp>

namespace thresher::engine {

class Skies : public Interface {};

}  // namespace thresher::engine
