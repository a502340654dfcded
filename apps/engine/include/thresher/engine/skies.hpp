#pragma once

// This is the engine's way to <thresher/sht/recipe.hpp> and <thresher/sht/stream.hpp>.

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/sht/recipe.hpp>
#include <thresher/sht/traffic.hpp>

namespace thresher::engine {

/// This is the part of the engine that works on maps of the sky.
class Skies : public Interface {
 public:
  virtual std::shared_ptr<sht::RecipeRunner> make_runner(Where const& where, sht::Setup const& setup) = 0;
  /// Runs a recipe in its turn on the backend that `runner` was made for, in whose memory its arrays lie.
  virtual std::vector<sht::Fit> run(Where const& where, sht::RecipeRunner& runner, sht::Recipe const& recipe) = 0;

  /// Throws unless the backend has room for the plan of `setup`, the buffers of `traffic` and `more_bytes`.
  virtual void require_room(Backend backend, sht::Setup const& setup, sht::Traffic const& traffic,
                            std::int64_t more_bytes) = 0;
  /// Takes skies through the pipeline. Their `work` may call a runner of the same backend. `timings` may be null.
  virtual void stream(Backend backend, sht::Traffic const& traffic, Timings* timings) = 0;
};

}  // namespace thresher::engine
