#pragma once

// This is the engine's way to the recipes, the masks and the stream of <thresher/sht/>.

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/sht/decoupler.hpp>
#include <thresher/sht/intake.hpp>
#include <thresher/sht/recipe.hpp>
#include <thresher/sht/traffic.hpp>

namespace thresher::engine {

/// This is the part of the engine that works on maps of the sky.
class Skies : public Interface {
 public:
  virtual std::shared_ptr<sht::RecipeRunner> make_runner(Where const& where, sht::Setup const& setup) = 0;
  /// Runs a recipe in its turn on the backend that `runner` was made for, in whose memory its arrays lie.
  virtual std::vector<sht::Fit> run(Where const& where, sht::RecipeRunner& runner, sht::Recipe const& recipe) = 0;

  virtual std::int64_t runner_bytes(Where const& where, sht::Setup const& setup, sht::Fields fields,
                                    std::int64_t rows) = 0;
  /// Returns all the memory that the GPU or the host has.
  virtual std::int64_t memory_bytes(Where const& where) = 0;

  virtual void apodise(Where const& where, Array const& mask, Array const& out,
                       sht::Apodisation const& apodisation) = 0;
  virtual void coupling_matrix(Where const& where, std::vector<double> const& mask_spectrum, std::array<int, 2> spins,
                               Array const& out) = 0;
  virtual std::shared_ptr<sht::Decoupler> make_decoupler(Where const& where, sht::Workspace workspace,
                                                         std::span<Array const> masks,
                                                         sht::DecouplerOptions const& options) = 0;
  virtual std::shared_ptr<sht::Intake> make_intake(Where const& where, sht::Grid const& grid) = 0;
  /// Runs `work`, which calls a Decoupler or an Intake of that backend, in its turn.
  virtual void in_turn(Where const& where, std::function<void()> const& work) = 0;

  /// Throws unless the backend has room for the plan of `setup`, the buffers of `traffic` and `more_bytes`.
  virtual void require_room(Backend backend, sht::Setup const& setup, sht::Traffic const& traffic,
                            std::int64_t more_bytes) = 0;
  /// Takes skies through the pipeline. Their `work` may call a runner of the same backend. `timings` may be null.
  virtual void stream(Backend backend, sht::Traffic const& traffic, Timings* timings) = 0;
};

}  // namespace thresher::engine
