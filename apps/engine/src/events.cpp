// This file puts the batches of events in their order, and takes them through the pipeline.

#include "device.hpp"
#include "shared_pipeline.hpp"
#include "stored_group.hpp"
#include "workloads.hpp"

namespace thresher::engine {
namespace {

/// A CPU's threads lose half their time if they meet after each kernel, and no fixed share of readers suits every
/// compression. So where it can, each core reads and analyses blocks of its own.
template <class Exec>
bool readers_may_analyse(Events::Feed const& feed) {
  return feed.readers == 0 && !feed.may_unpack && std::ranges::all_of(feed.tasks, [](Events::Task const& task) {
           return events::Analyser<Exec>::can_prepare(task.recipe);
         });
}

template <class Exec>
int readers_for(Exec const& exec, Events::Feed const& feed) {
  if (feed.readers > 0) return feed.readers;
  if (readers_may_analyse<Exec>(feed)) return std::clamp(process_cores, 2, std::max(exec.concurrency(), 16));
  // A GPU that mostly waits for the host needs no cores of its own.
  return is_gpu<Exec> && feed.decodes_slowly ? std::clamp(process_cores, 2, 64) : default_readers(exec);
}

/// Gives the pipeline its batches, for one task after another. While the events of one group are analysed, those of the
/// next few are read and unpacked.
template <class Exec>
class EventSchedule {
 public:
  static constexpr std::size_t groups_at_once = 3;

  EventSchedule(Exec const& exec, Events::Feed const& feed, KernelTimer<Exec>& timer)
      : feed_(feed), timer_(timer), threads_(exec.concurrency()) {
    for (Events::Task const& task : feed.tasks) runs_.push_back({task, count_});
    // Three groups take about ten times this. A GPU that has little room leaves the decoding to the host.
    group_bytes_ = std::min<Index>(free_memory<Exec>() / 32, 512 << 20);
    if (feed.may_unpack && group_bytes_ >= 128 << 20) places_.resize(groups_at_once);
  }
  EventSchedule(EventSchedule const&) = delete;
  EventSchedule& operator=(EventSchedule const&) = delete;

  ~EventSchedule() {
    for (auto const& place : places_) fence(place.queue.exec(), "thresher::unpack::end");
  }

  /// Runs on the pipeline's planner.
  std::unique_ptr<Batch<Exec>> next() {
    while (batches_.empty() && plan_more()) {
    }
    if (batches_.empty()) return nullptr;
    auto batch = std::move(batches_.front());
    batches_.pop_front();
    return batch;
  }

 private:
  using Group = StoredGroup<Exec>;
  using Member = typename Group::Member;

  std::optional<Member> next_member() {
    if (run_ == runs_.size()) return std::nullopt;
    if (!stretches_) stretches_ = runs_[run_].task.plan(!places_.empty());
    Member member{&runs_[run_], stretches_()};
    if (!member.stretch) {
      stretches_ = nullptr;
      ++run_;
    }
    return member;
  }

  /// Returns false at the end.
  bool plan_more() {
    if (!due_.empty()) {
      analyse_next();
    } else if (is_finishing_) {
      take_unpacked();
    } else if (groups_.size() < groups_at_once && run_ < runs_.size()) {
      start_group();
    } else if (!groups_.empty()) {
      batches_.push_back(groups_.front().finisher());
      is_finishing_ = true;
    } else {
      return false;
    }
    return true;
  }

  void start_group() {
    Member first = next_member().value();
    if (groups_.empty() && (!first.stretch || first.stretch->loads.empty())) return due_.push_back(std::move(first));
    Group& group = groups_.emplace_back(places_[started_++ % groups_at_once], timer_, group_bytes_);
    std::optional<Member> member = std::move(first);
    for (; member; member = group.is_full() ? std::nullopt : next_member()) group.add(std::move(*member), batches_);
    // Outputs may lie in the last group's blocks, which this one overwrites.
    if (batches_.size() < Pipeline<Exec>::lanes) let_outputs_leave();
    batches_.push_back(group.starter());
  }

  void take_unpacked() {
    if (!groups_.front().is_unpacked()) return batches_.push_back(std::make_unique<IdleBatch<Exec>>());
    due_ = std::move(groups_.front().members());
    groups_.pop_front();
    for (Member const& own : due_) {
      if (feed_.timings != nullptr && own.stretch && !own.stretch->loads.empty() && own.block == nullptr)
        feed_.timings->add("declined by the kernels", 0);
    }
    is_finishing_ = false;
  }

  void analyse_next() {
    Member& own = due_.front();
    if (!own.stretch) {
      let_outputs_leave();
      batches_.push_back(std::make_unique<TotalsBatch<Exec>>(*own.run, spent_));
    } else if (own.block != nullptr) {
      events::PlannedBlock unpacked{own.events.value().block, own.events.value().stored_bytes};
      batches_.push_back(std::make_unique<EventBatch<Exec>>(*own.run, std::move(unpacked), own.block));
    } else if (auto planned = own.stretch->next_block()) {
      return batches_.push_back(batch_for(*own.run, std::move(*planned)));
    }
    due_.pop_front();
  }

  /// A task with blocks for less than half of the threads is quicker if they share each block.
  std::unique_ptr<Batch<Exec>> batch_for(EventRun<Exec>& run, events::PlannedBlock planned) const {
    if (!run.is_on_readers)
      run.is_on_readers = readers_may_analyse_ && 2 * run.task.events > threads_ * planned.block.events;
    if (run.is_on_readers.value()) return std::make_unique<ReaderBatch<Exec>>(run, std::move(planned));
    return std::make_unique<EventBatch<Exec>>(run, std::move(planned));
  }

  /// A batch starts only when the one before it in its lane has been downloaded.
  void let_outputs_leave() {
    for (int lane = 1; lane < Pipeline<Exec>::lanes; ++lane) batches_.push_back(std::make_unique<IdleBatch<Exec>>());
  }

  Events::Feed const& feed_;
  KernelTimer<Exec>& timer_;
  int threads_;
  bool readers_may_analyse_ = readers_may_analyse<Exec>(feed_);
  std::int64_t done_ = 0;
  std::function<void(std::int64_t)> count_ = [this](std::int64_t events) { feed_.progress(done_ += events); };
  std::deque<EventRun<Exec>> runs_;
  SpentAnalysers<Exec> spent_;
  std::deque<UnpackingPlace<Exec>> places_;
  Index group_bytes_ = 0;

  std::size_t run_ = 0;
  Events::Stretches stretches_;
  std::size_t started_ = 0;
  /// These are being read or unpacked.
  std::deque<Group> groups_;
  bool is_finishing_ = false;
  /// These are analysed next.
  std::deque<Member> due_;
  std::deque<std::unique_ptr<Batch<Exec>>> batches_;
};

template <class Exec>
void analyse_events(Exec const& exec, Events::Feed const& feed) {
  KernelTimer<Exec> kernel_timer(exec, feed.timings);
  EventSchedule<Exec> schedule(exec, feed, kernel_timer);
  auto& shared = kept<SharedPipeline<Exec>>();
  shared.pipeline.set_options({readers_for(exec, feed), feed.timings});
  shared.pipeline.run(exec, [&] { return schedule.next(); });
  shared.give_up_if_large();
  kernel_timer.finish();
}

/// Runs each analysis on the backend that its feed names.
class EventKernels : public Events {
 public:
  void analyse(Feed const& feed) override {
    on({feed.backend}, [&](auto const& exec) { analyse_events(exec, feed); });
  }
};

}  // namespace

Events& event_kernels() {
  static EventKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
