// This is the one symbol that an engine's module exports.

#include <thresher/engine/offers.hpp>

extern "C" thresher::engine::Engine* thresher_engine() { return &thresher::engine::offers().front().load(); }
