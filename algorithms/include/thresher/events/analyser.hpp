#pragma once

#include <thresher/events/recipe.hpp>
#include <thresher/jagged/histogram.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>

namespace thresher::events {

/// Holds what an Analyser has found in one block, apart from its histograms.
struct Analysed {
  /// These are the numbers of events or objects that each selection has kept.
  std::vector<std::int64_t> counts{};
  /// This is the device memory of each of the recipe's outputs.
  std::vector<std::span<std::byte const>> outputs{};
  /// The outputs of a prepared block lie here, or else in that block.
  std::vector<std::vector<std::byte>> copies{};
};

/// Fills a recipe's histograms and outputs from one block of events after another. Its storage grows to the largest.
template <class Exec>
class Analyser {
 public:
  /// So many blocks can be in work at once, each in a lane of its own.
  static constexpr int lanes = 3;

  /// Waits for `exec`.
  static std::unique_ptr<Analyser> of(Exec const& exec, Recipe const& recipe);

  Analyser(Analyser const&) = delete;
  Analyser& operator=(Analyser const&) = delete;
  virtual ~Analyser() = default;

  /// Enqueues the work on a block whose bytes lie at `data` on the device. A lane's outputs stay until its next
  /// `submit`, which must come after its `collect`.
  virtual void submit(Exec const& exec, int lane, Block const& block, std::byte const* data) = 0;
  /// Call this once those kernels have ended. It throws if an event could not be analysed.
  virtual Analysed collect(Exec const& exec, int lane) = 0;

  /// Says whether the recipe's Analyser has `prepare`.
  static bool can_prepare(Recipe const& recipe) {
    return !is_gpu<Exec> && std::holds_alternative<Recipe::Interpreted>(recipe.kernels);
  }
  /// Takes the place of `submit` and `collect` for all blocks, so that each can have a thread to itself. Returns the
  /// work, for a pipeline's reader to call. `exec` and `data` must last until then.
  virtual std::function<Analysed()> prepare(Exec const& /*exec*/, Block const& /*block*/, std::byte const* /*data*/) {
    throw std::logic_error("this analysis needs all threads for each block");
  }

  /// These are in the recipe's order, and hold all blocks that have been collected.
  std::vector<jagged::Histogram<Exec>> const& histograms() const { return histograms_; }

  /// Ends the work, and hands over each layer of the recipe's named histograms, one at a time. Waits for `exec`.
  void drain(Exec const& exec, Recipe const& recipe, std::function<void(std::string, jagged::Tally)> const& use) {
    for (std::size_t h = 0; h < histograms_.size(); ++h) {
      Recipe::Histogram const& own = recipe.histograms[h];
      if (own.name.empty()) continue;
      histograms_[h].drain(exec, [&](int layer, jagged::Tally tally) { use(own.name_of(layer), std::move(tally)); });
    }
  }

 protected:
  Analyser(Exec const& exec, Recipe const& recipe) {
    for (Recipe::Histogram const& own : recipe.histograms) {
      histograms_.emplace_back(exec, own.options, "thresher::events::" + own.name,
                               jagged::Layers{own.layers(), own.has_flows()});
    }
  }

 private:
  std::vector<jagged::Histogram<Exec>> histograms_;
};

}  // namespace thresher::events
