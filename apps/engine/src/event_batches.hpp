#pragma once

// These batches take blocks of events through an Analyser.

#include <thresher/core/memory.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/engine/events.hpp>
#include <thresher/events/analyser.hpp>

#include <future>

namespace thresher::engine {

/// Holds what all batches of one task share. Only the thread that calls Kokkos calls the Analyser and touches the
/// totals.
template <class Exec>
struct EventRun {
  Events::Task const& task;
  /// This is told of each block's events once they are done.
  std::function<void(std::int64_t)> const& count;
  std::unique_ptr<events::Analyser<Exec>> made{};
  Totals totals{};
  /// The planner decides at the first block whether the readers analyse this task's blocks.
  std::optional<bool> is_on_readers{};

  events::Analyser<Exec>& analyser(Exec const& exec) {
    if (!made) made = events::Analyser<Exec>::of(exec, task.recipe);
    return *made;
  }

  /// Adds up what `find` returns for a block, and hands that on.
  events::Analysed take(events::PlannedBlock const& planned, std::function<events::Analysed()> const& find) {
    events::Analysed analysed;
    try {
      analysed = find();
    } catch (std::runtime_error const& fault) {
      throw std::runtime_error(task.context + fault.what());
    }
    Totals own;
    own.sums[Events::event_count] = {planned.block.events};
    own.sums[Events::stored_bytes] = {planned.stored_bytes};
    own.sums[Events::selections] = std::move(analysed.counts);
    totals.add(own);
    count(planned.block.events);
    return analysed;
  }

  void emit(std::span<Bytes const> outputs) const {
    Result result;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      events::Recipe::Output const& output = task.recipe.outputs[i];
      if (!output.name.empty()) result.columns[output.name] = Array::borrowing(output.type, outputs[i]);
    }
    task.emit(result);
  }
};

/// Does nothing at any step, for the batches that need only some.
template <class Exec>
class IdleBatch : public Batch<Exec> {
 public:
  std::size_t input_bytes() const override { return 0; }
  void read(std::span<std::byte> /*input*/) override {}
  void submit(Exec const& /*exec*/, int /*lane*/, Bytes /*input*/) override {}
  std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override { return {}; }
  void write(std::span<Bytes const> /*outputs*/) override {}
};

/// Takes one block through the Analyser to the caller.
template <class Exec>
class EventBatch : public Batch<Exec> {
 public:
  static_assert(Pipeline<Exec>::lanes <= events::Analyser<Exec>::lanes);

  /// A block that lies `on_device` already is not read.
  EventBatch(EventRun<Exec>& run, events::PlannedBlock planned, std::byte const* on_device = nullptr)
      : run_(run), planned_(std::move(planned)), on_device_(on_device) {}

  std::size_t input_bytes() const override { return on_device_ != nullptr ? 0 : planned_.block.bytes; }
  void read(std::span<std::byte> input) override {
    if (on_device_ == nullptr) planned_.read(input);
  }
  void submit(Exec const& exec, int lane, Bytes input) override {
    run_.analyser(exec).submit(exec, lane, planned_.block, on_device_ != nullptr ? on_device_ : input.data());
  }

  std::vector<Bytes> collect(Exec const& exec, int lane) override {
    return run_.take(planned_, [&] { return run_.analyser(exec).collect(exec, lane); }).outputs;
  }

  void write(std::span<Bytes const> outputs) override { run_.emit(outputs); }

 private:
  EventRun<Exec>& run_;
  events::PlannedBlock planned_;
  std::byte const* on_device_;
};

/// Has a reader analyse its block too.
template <class Exec>
class ReaderBatch : public IdleBatch<Exec> {
 public:
  ReaderBatch(EventRun<Exec>& run, events::PlannedBlock planned) : run_(run), planned_(std::move(planned)) {}

  std::size_t input_bytes() const override { return planned_.block.bytes; }
  bool computes_on_reader() const override { return true; }
  void prepare(Exec const& exec, Bytes input) override {
    work_ = std::packaged_task(run_.analyser(exec).prepare(exec, planned_.block, input.data()));
  }
  void read(std::span<std::byte> input) override { planned_.read(input); }
  void compute() override { work_(); }

  /// A fault waits until here, so that the message names the first bad event whichever thread was quicker.
  std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override {
    analysed_ = run_.take(planned_, [&] { return work_.get_future().get(); });
    return {};
  }

  void write(std::span<Bytes const> /*outputs*/) override { run_.emit(analysed_.outputs); }

 private:
  EventRun<Exec>& run_;
  events::PlannedBlock planned_;
  std::packaged_task<events::Analysed()> work_;
  events::Analysed analysed_;
};

/// Freeing a GPU's memory waits for all its queues, which would drain the pipeline after each sample. So this keeps the
/// Analysers of finished tasks, until they are many or memory runs short.
template <class Exec>
class SpentAnalysers {
 public:
  void add(std::unique_ptr<events::Analyser<Exec>> analyser) {
    kept_.push_back(std::move(analyser));
    if (!is_gpu<Exec> || kept_.size() > 16 || free_memory<Exec>() < free_at_first_ / 4 * 3) kept_.clear();
  }

 private:
  Index free_at_first_ = free_memory<Exec>();
  std::vector<std::unique_ptr<events::Analyser<Exec>>> kept_;
};

/// Ends a task, and hands over its totals. It must come `Pipeline::lanes` batches after the last of the task's blocks,
/// whose outputs lie in the Analyser until then.
template <class Exec>
class TotalsBatch : public IdleBatch<Exec> {
 public:
  TotalsBatch(EventRun<Exec>& run, SpentAnalysers<Exec>& spent) : run_(run), spent_(spent) {}

  std::vector<Bytes> collect(Exec const& exec, int /*lane*/) override {
    run_.analyser(exec).drain(exec, run_.task.recipe, [&](std::string const& name, jagged::Tally tally) {
      results_.emplace_back().totals.sums[Events::histogram + name] = std::move(tally.words);
    });
    spent_.add(std::move(run_.made));
    results_.push_back({{}, std::move(run_.totals)});
    return {};
  }

  void write(std::span<Bytes const> /*outputs*/) override {
    for (Result& result : results_) run_.task.emit(std::exchange(result, {}));
  }

 private:
  EventRun<Exec>& run_;
  SpentAnalysers<Exec>& spent_;
  std::vector<Result> results_;
};

}  // namespace thresher::engine
