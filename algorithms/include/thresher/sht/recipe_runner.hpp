#pragma once

#include <thresher/sht/recipe.hpp>

#include <memory>

namespace thresher::sht {

/// A runner carries out Recipes on one instance. It holds a Plan if its Setup has a grid. It allocates the rest of its
/// workspace when a recipe first needs it, and keeps that.
template <class Exec>
class RecipeRunner {
 public:
  /// Waits, if there is a grid.
  RecipeRunner(Exec const& exec, Setup setup);
  RecipeRunner(RecipeRunner&&) noexcept = default;
  RecipeRunner& operator=(RecipeRunner&&) noexcept = default;
  ~RecipeRunner() = default;

  /// Enqueues the recipe. With inputs it waits until it has looked at their pixels, and throws a kind of Refused if
  /// they cannot be analysed. Returns the fit of each sky of each input, where the method gives one.
  std::vector<Fit> run(Recipe const& recipe);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace thresher::sht
