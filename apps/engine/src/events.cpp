// This file takes blocks of events through the pipeline to an Analyser.

#include "device.hpp"
#include "shared_pipeline.hpp"
#include "workloads.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/engine/events.hpp>
#include <thresher/events/analyser.hpp>

namespace thresher::engine {
namespace {

/// Holds what all batches of one run share.
template <class Exec>
struct EventRun {
  events::Recipe const& recipe;
  Events::Feed const& feed;
  Emit const& emit;
  std::unique_ptr<events::Analyser<Exec>> analyser;
  Totals totals{};
};

/// Takes one block from its reader through the Analyser to the caller.
template <class Exec>
class EventBatch : public Batch<Exec> {
 public:
  static_assert(Pipeline<Exec>::lanes <= events::Analyser<Exec>::lanes);

  EventBatch(EventRun<Exec>& run, events::PlannedBlock planned) : run_(run), planned_(std::move(planned)) {}

  std::size_t input_bytes() const override { return planned_.block.bytes; }
  void read(std::span<std::byte> input) override { planned_.read(input); }
  void submit(Exec const& exec, int lane, Bytes input) override {
    run_.analyser->submit(exec, lane, planned_.block, input.data());
  }

  std::vector<Bytes> collect(Exec const& exec, int lane) override {
    events::Analysed analysed = run_.analyser->collect(exec, lane);
    Totals own;
    own.sums[Events::event_count] = {planned_.block.events};
    own.sums[Events::stored_bytes] = {planned_.stored_bytes};
    own.sums[Events::selections] = std::move(analysed.counts);
    run_.totals.add(own);
    run_.feed.progress(run_.totals.count(Events::event_count));
    return std::move(analysed.outputs);
  }

  void write(std::span<Bytes const> outputs) override {
    Result result;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      events::Recipe::Output const& output = run_.recipe.outputs[i];
      if (!output.name.empty()) result.columns[output.name] = Array::borrowing(output.type, outputs[i]);
    }
    run_.emit(result);
  }

 private:
  EventRun<Exec>& run_;
  events::PlannedBlock planned_;
};

template <class Exec>
void analyse_events(Exec const& exec, events::Recipe const& recipe, Events::Feed const& feed, Emit const& emit) {
  EventRun<Exec> run{recipe, feed, emit, events::Analyser<Exec>::of(exec, recipe)};
  // The timer ends first, since Kokkos reports the freeing of some of the Analyser's Views as kernels.
  KernelTimer<Exec> kernel_timer(exec, feed.timings);
  auto& shared = kept<SharedPipeline<Exec>>();
  shared.pipeline.set_options({feed.readers > 0 ? feed.readers : default_readers(exec), feed.timings});
  shared.pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
    auto planned = feed.next();
    if (!planned) return nullptr;
    return std::make_unique<EventBatch<Exec>>(run, std::move(*planned));
  });
  shared.give_up_if_large();
  run.analyser->drain(exec, recipe, [&](std::string const& name, jagged::Tally tally) {
    Result result;
    result.totals.sums[Events::histogram + name] = std::move(tally.words);
    emit(result);
  });
  kernel_timer.finish();
  emit(Result{{}, std::move(run.totals)});
}

/// Runs each analysis on the backend that its feed names.
class EventKernels : public Events {
 public:
  void analyse(events::Recipe const& recipe, Feed const& feed, Emit const& emit) override {
    on({feed.backend}, [&](auto const& exec) { analyse_events(exec, recipe, feed, emit); });
  }
};

}  // namespace

Events& event_kernels() {
  static EventKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
