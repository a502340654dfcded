// This file holds the Analyser of an analysis file.

#include "events/analysers.hpp"
#include "events/block_runner.hpp"

#include <thresher/core/detail/channel.hpp>

#include <deque>

namespace thresher::detail {
namespace {

/// Copies the values as bytes, since Kokkos would launch a kernel to destroy a View of structs.
template <class T, class Exec>
Vector<char, Exec> bytes_to_device(Exec const& exec, std::string const& label, std::vector<T> const& values) {
  auto const* const bytes = reinterpret_cast<char const*>(values.data());
  return to_device(exec, label, std::vector<char>(bytes, bytes + sizeof(T) * values.size()));
}

/// Copies those outputs that do not lie in the block itself.
events::Analysed with_own_outputs(events::Analysed analysed, std::span<std::byte const> block) {
  for (auto& output : analysed.outputs) {
    auto const offset =
        reinterpret_cast<std::uintptr_t>(output.data()) - reinterpret_cast<std::uintptr_t>(block.data());
    if (offset >= block.size()) output = analysed.copies.emplace_back(output.begin(), output.end());
  }
  return analysed;
}

/// Gives the blocks to one BlockRunner, or else to as many as there are blocks in work.
template <class Exec>
class Interpreter : public events::Analyser<Exec> {
 public:
  Interpreter(Exec const& exec, events::Recipe const& recipe, Program const& program)
      : events::Analyser<Exec>(exec, recipe), loaded_{program} {
    std::vector<jagged::Filler> fillers;
    for (std::size_t h = 0; h < recipe.histograms.size(); ++h) {
      for (int layer = 0; layer < recipe.histograms[h].layers(); ++layer)
        fillers.push_back(this->histograms()[h].filler(layer));
    }
    loaded_.fillers = bytes_to_device(exec, "thresher::analysis::fillers", fillers);
    for (auto const& table : program.tables)
      loaded_.tables.push_back(to_device(exec, "thresher::analysis::table", table));
    idle_.push(&runners_.emplace_back(exec, loaded_));
  }

  void submit(Exec const& exec, int lane, events::Block const& block, std::byte const* data) override {
    runners_.front().prepare(exec, lane, block, data);
    runners_.front().run(exec, lane);
  }

  events::Analysed collect(Exec const& /*exec*/, int lane) override { return runners_.front().findings(lane); }

  std::function<events::Analysed()> prepare(Exec const& exec, events::Block const& block,
                                            std::byte const* data) override {
    auto const idle = idle_.try_pop();
    BlockRunner<Exec>* const runner = idle ? *idle : &runners_.emplace_back(exec, loaded_);
    runner->prepare(exec, 0, block, data);
    return [this, &exec, runner, bytes = std::span(data, block.bytes)] {
      runner->run(exec, 0);
      events::Analysed analysed = with_own_outputs(runner->findings(0), bytes);
      idle_.push(runner);
      return analysed;
    };
  }

 private:
  LoadedProgram<Exec> loaded_;
  std::deque<BlockRunner<Exec>> runners_;
  Channel<BlockRunner<Exec>*> idle_;
};

}  // namespace

template <class Exec>
std::unique_ptr<events::Analyser<Exec>> interpreter(Exec const& exec, events::Recipe const& recipe) {
  return std::make_unique<Interpreter<Exec>>(exec, recipe, *std::get<events::Recipe::Interpreted>(recipe.kernels));
}

#define THRESHER_INSTANTIATE(Exec) \
  template std::unique_ptr<events::Analyser<Exec>> interpreter(Exec const&, events::Recipe const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
