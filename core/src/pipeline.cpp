#include <thresher/core/check.hpp>
#include <thresher/core/detail/channel.hpp>
#include <thresher/core/detail/crew.hpp>
#include <thresher/core/detail/host_buffer.hpp>
#include <thresher/core/detail/solo.hpp>
#include <thresher/core/device_timer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/core/queue.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <future>
#include <map>
#include <set>

namespace thresher {
namespace {

constexpr std::size_t output_alignment = 64;

/// Four batches are on the device or being written. On a CPU, more must be able to wait behind one that is slow to
/// compute.
template <class Exec>
int slots_for(int readers) {
  return readers + std::max(4, is_gpu<Exec> ? 0 : readers / 2);
}

std::size_t aligned(std::size_t bytes) { return (bytes + output_alignment - 1) / output_alignment * output_alignment; }

/// Pinned memory is slow to get, so a buffer grows beyond the need.
Index with_room(std::size_t bytes) {
  return static_cast<Index>(bytes + std::min<std::size_t>(bytes / 8, 64 << 20) + 65536);
}

template <class Exec, class To, class From>
void copy_bytes(Exec const& exec, To const& to, From const& from) {
  if (to.size() > 0) Kokkos::deep_copy(exec, to, from);
}

}  // namespace

/// Keeps the pinned and device memory from one run to the next.
template <class Exec>
struct Pipeline<Exec>::Buffers {
  /// A batch's place on the host. It belongs to whichever thread last took it from a channel.
  struct Slot {
    detail::HostBuffer<Exec> input;
    detail::HostBuffer<Exec> output;
    Marker<Exec> downloaded;
    std::unique_ptr<Batch<Exec>> batch;
    Index number = 0;
    std::size_t input_bytes = 0;
    std::vector<Bytes> outputs;
    /// A batch has this number while a reader is to run its kernels.
    std::optional<int> worker;
  };

  struct Lane {
    Vector<char, Exec> input;
    Marker<Exec> uploaded;
    Marker<Exec> computed;
    Marker<Exec> drained;
  };

  Queue<Exec> upload;
  Queue<Exec> download;
  std::deque<Slot> slots;
  std::array<Lane, lanes> device;
};

/// Owns the threads and queues of one run.
template <class Exec>
class Pipeline<Exec>::Run {
 public:
  Run(Exec const& exec, Buffers& buffers, PipelineOptions const& options, detail::Handicaps handicaps)
      : exec_(exec), buffers_(buffers), options_(options), handicaps_(handicaps) {}
  Run(Run const&) = delete;
  Run& operator=(Run const&) = delete;

  ~Run() {
    std::future<void> const owners_gone = owners_->get_future();
    owners_.reset();
    owners_gone.wait();
    for (Slot& slot : buffers_.slots) {
      slot.batch.reset();
      slot.worker.reset();
    }
  }

  void operator()(Batches const& source) {
    for (int i = 0; i < slots_for<Exec>(options_.readers); ++i) free_.push(&buffers_.slots[i]);
    for (int i = 0; !is_gpu<Exec> && i < exec_.concurrency(); ++i) idle_workers_.push_back(i);
    crew_.start([&] { plan(source); });
    for (int i = 0; i < options_.readers; ++i) crew_.start([&] { read(); });
    crew_.start([&] { write(); });
    crew_.run([&] { drive(); });
    finish();
  }

  void operator()(std::unique_ptr<Batch<Exec>> batch) {
    upload_ = download_ = &exec_;  // One queue need not wait for another.
    crew_.run([&] {
      Slot& slot = buffers_.slots.front();
      slot.number = 0;
      slot.batch = std::move(batch);
      slot.input_bytes = slot.batch->input_bytes();
      if (slot.batch->pinned_input() == nullptr) {
        if (slot.input.size() < slot.input_bytes) slot.input.resize(with_room(slot.input_bytes));
        fill(slot);
      }
      if (slot.batch->computes_on_reader()) {
        prepare(slot, 0);
        compute(slot);
      }
      ready_[0] = &slot;
      submit();
      lane_of(slot).computed.wait();
      collect();
      slot.downloaded.wait();
      Stopwatch const watch(options_.timings, "write");
      slot.batch->write(slot.outputs);
    });
    finish();
  }

 private:
  using Slot = typename Buffers::Slot;
  using Lane = typename Buffers::Lane;

  /// What the other threads tell the one that may call Kokkos.
  struct Message {
    enum Kind : std::uint8_t { too_small, read, computed, written, source_ended } kind;
    Slot* slot;
  };

  void finish() {
    crew_.run([&] {
      for (Exec const* queue : std::set{upload_, &exec_, download_}) fence(*queue, "thresher::pipeline::end");
    });
    crew_.finish();
    for (auto* timer : {&upload_timer_, &kernel_timer_, &download_timer_}) timer->finish();
  }

  void plan(Batches const& source) {
    for (Index number = 0; auto const taken = free_.pop(); ++number) {
      Slot& slot = **taken;
      Stopwatch const watch(options_.timings, "plan");
      slot.number = number;
      slot.batch = source();
      if (!slot.batch) return inbox_.push({Message::source_ended, &slot});
      slot.input_bytes = slot.batch->input_bytes();
      if (slot.batch->pinned_input() != nullptr) {
        inbox_.push({Message::read, &slot});
      } else if (slot.input.size() < slot.input_bytes) {
        inbox_.push({Message::too_small, &slot});
      } else {
        to_read_.push(&slot);
      }
    }
  }

  void fill(Slot& slot) const {
    Stopwatch const watch(options_.timings, "read");
    slot.batch->read({reinterpret_cast<std::byte*>(slot.input.data()), slot.input_bytes});
  }

  void prepare(Slot& slot, int worker) const {
    slot.worker = worker;
    detail::Solo const solo(worker, options_.timings);  // OpenMP's threads would spin on the readers' cores afterwards.
    slot.batch->prepare(exec_, {reinterpret_cast<std::byte const*>(slot.input.data()), slot.input_bytes});
  }

  void compute(Slot& slot) const {
    Stopwatch const watch(options_.timings, "kernels");
    detail::Solo const solo(slot.worker.value(), options_.timings);
    slot.batch->compute();
  }

  void read() {
    while (auto const taken = to_read_.pop()) {
      bool const computes = (*taken)->worker.has_value();
      computes ? compute(**taken) : fill(**taken);
      inbox_.push({computes ? Message::computed : Message::read, *taken});
    }
  }

  /// Only a batch that has a worker's number is prepared, so there are no more workspaces than threads.
  void start_computing() {
    for (; !idle_workers_.empty() && !uncomputed_.empty(); idle_workers_.pop_back()) {
      Slot& slot = *uncomputed_.extract(uncomputed_.begin()).mapped();
      prepare(slot, idle_workers_.back());
      to_read_.push(&slot);
    }
  }

  void write() {
    while (auto const taken = to_write_.pop()) {
      Slot& slot = **taken;
      Stopwatch const watch(options_.timings, "write");
      std::shared_ptr<void> const owner(&slot, [this, owners = owners_](Slot* written) {
        written->batch.reset();
        free_.push(written);
        inbox_.push({Message::written, nullptr});
      });
      slot.batch->outputs_owner = owner;
      slot.batch->write(slot.outputs);
    }
  }

  /// Keeps the device fed, and waits for it only when there is nothing to feed it.
  void drive() {
    while (written_ != total_ && !crew_.failed()) {
      if (!downloading_.empty() && downloading_.front()->downloaded.reached()) {
        hand_to_writer();
      } else if (ready_.contains(submitted_) && std::ssize(computing_) < lanes_) {
        submit();
      } else if (!computing_.empty() && lane_of(*computing_.front()).computed.reached()) {
        collect();
      } else if (auto const message = computing_.empty() && downloading_.empty() ? inbox_.pop() : inbox_.try_pop()) {
        receive(*message);
      } else if (!downloading_.empty()) {
        downloading_.front()->downloaded.wait();
      } else if (!computing_.empty()) {
        lane_of(*computing_.front()).computed.wait();
      }
    }
  }

  void receive(Message const& message) {
    switch (message.kind) {
      case Message::too_small:
        message.slot->input.resize(with_room(message.slot->input_bytes));
        return to_read_.push(message.slot);
      case Message::read:
        (message.slot->batch->computes_on_reader() ? uncomputed_ : ready_)[message.slot->number] = message.slot;
        return start_computing();
      case Message::computed:
        idle_workers_.push_back(std::exchange(message.slot->worker, std::nullopt).value());
        ready_[message.slot->number] = message.slot;
        return start_computing();
      case Message::written:
        ++written_;
        return;
      case Message::source_ended:
        total_ = message.slot->number;
        return;
    }
  }

  void pin(detail::HostBuffer<Exec>& buffer) {
    if (!buffer.needs_pinning()) return;
    Stopwatch const watch(options_.timings, "allocate");
    buffer.pin();
  }

  void barrier(Exec const& queue) const {
    if (handicaps_.barriers) fence(queue, "thresher::pipeline::barrier");
  }

  int lane_number(Slot const& slot) const { return static_cast<int>(slot.number % lanes_); }
  Lane& lane_of(Slot const& slot) { return buffers_.device[lane_number(slot)]; }

  char const* upload(Slot& slot, Lane& lane) {
    auto const* const own = reinterpret_cast<char const*>(slot.batch->pinned_input());
    PinnedVector<char const, Exec> const input(own != nullptr ? own : slot.input.data(), slot.batch->bytes_read());
    if constexpr (!is_gpu<Exec>) return input.data();
    pin(slot.input);
    Exec const& queue = *upload_;
    if (lane.input.size() < slot.input_bytes) {
      Stopwatch const watch(options_.timings, "allocate");
      lane.input = {};
      lane.input = allocate<char>(queue, "thresher::pipeline::device_input", with_room(slot.input_bytes));
    }
    lane.drained.precede(queue);  // An output may lie in the input.
    upload_timer_.begin(queue, "upload");
    copy_bytes(queue, slice(lane.input, 0, length(input)), input);
    upload_timer_.end(queue);
    barrier(queue);
    lane.uploaded.record(queue);
    lane.uploaded.precede(exec_);
    return lane.input.data();
  }

  void submit() {
    Slot& slot = *ready_.extract(submitted_++).mapped();
    Lane& lane = lane_of(slot);
    auto const* const input = reinterpret_cast<std::byte const*>(upload(slot, lane));
    bool const is_timed = !slot.batch->computes_on_reader();
    if (is_timed) kernel_timer_.begin(exec_, "kernels");
    slot.batch->submit(exec_, lane_number(slot), {input, slot.batch->bytes_read()});
    if (is_timed) kernel_timer_.end(exec_);
    barrier(exec_);
    lane.computed.record(exec_);
    computing_.push_back(&slot);
  }

  /// On a CPU, an output that lies in the batch's own input lasts as long as a copy would.
  static bool is_in_place(Slot const& slot, Bytes output) {
    auto const offset =
        reinterpret_cast<std::uintptr_t>(output.data()) - reinterpret_cast<std::uintptr_t>(slot.input.data());
    return !is_gpu<Exec> && offset < slot.input.size();
  }

  void collect() {
    Slot& slot = *computing_.front();
    computing_.pop_front();
    slot.outputs = slot.batch->collect(exec_, lane_number(slot));
    std::size_t bytes = 0;
    for (Bytes const output : slot.outputs) bytes += is_in_place(slot, output) ? 0 : aligned(output.size());
    if (slot.output.size() < bytes) slot.output.resize(with_room(bytes));
    pin(slot.output);

    Exec const& queue = *download_;
    download_timer_.begin(queue, "download");
    char* place = slot.output.data();
    for (Bytes& output : slot.outputs) {
      if (is_in_place(slot, output)) continue;
      copy_bytes(queue, PinnedVector<char, Exec>(place, output.size()),
                 Vector<char const, Exec>(reinterpret_cast<char const*>(output.data()), output.size()));
      output = {reinterpret_cast<std::byte const*>(place), output.size()};
      place += aligned(output.size());
    }
    download_timer_.end(queue);
    barrier(queue);
    slot.downloaded.record(queue);
    lane_of(slot).drained.record(queue);
    downloading_.push_back(&slot);
  }

  void hand_to_writer() {
    to_write_.push(downloading_.front());
    downloading_.pop_front();
  }

  Exec const& exec_;
  Buffers& buffers_;
  PipelineOptions options_;
  detail::Handicaps handicaps_;
  int lanes_ = handicaps_.overlap ? lanes : 1;
  Exec const* upload_ = &buffers_.upload.exec();
  Exec const* download_ = &buffers_.download.exec();

  detail::Channel<Slot*> free_;
  detail::Channel<Slot*> to_read_;
  detail::Channel<Slot*> to_write_;
  detail::Channel<Message> inbox_;
  /// Each owner of a batch's outputs shares this, whose end therefore tells that the last of them has gone.
  std::shared_ptr<std::promise<void>> owners_ = std::make_shared<std::promise<void>>();

  std::vector<int> idle_workers_;
  std::map<Index, Slot*> uncomputed_;
  std::map<Index, Slot*> ready_;
  std::deque<Slot*> computing_;
  std::deque<Slot*> downloading_;
  Index submitted_ = 0;
  Index written_ = 0;
  Index total_ = -1;

  SpanTimer<Exec> upload_timer_{options_.timings};
  SpanTimer<Exec> kernel_timer_{options_.timings};
  SpanTimer<Exec> download_timer_{options_.timings};

  // Last, so that the threads end before what they use.
  detail::Crew crew_{[this] {
    for (auto* channel : {&free_, &to_read_, &to_write_}) channel->close();
    inbox_.close();
  }};
};

template <class Exec>
Pipeline<Exec>::Pipeline(PipelineOptions const& options, detail::Handicaps handicaps)
    : handicaps_(handicaps), buffers_(std::make_unique<Buffers>()) {
  set_options(options);
}

template <class Exec>
void Pipeline<Exec>::set_options(PipelineOptions const& options) {
  require(options.readers >= 1, "a pipeline needs a reader, but readers is ", options.readers);
  options_ = options;
  while (std::ssize(buffers_->slots) < slots_for<Exec>(options.readers)) buffers_->slots.emplace_back();
}

template <class Exec>
std::size_t Pipeline<Exec>::host_bytes() const {
  std::size_t bytes = 0;
  for (auto const& slot : buffers_->slots) bytes += slot.input.size() + slot.output.size();
  return bytes;
}

template <class Exec>
Pipeline<Exec>::Pipeline(Pipeline&&) noexcept = default;
template <class Exec>
Pipeline<Exec>& Pipeline<Exec>::operator=(Pipeline&&) noexcept = default;
template <class Exec>
Pipeline<Exec>::~Pipeline() = default;

template <class Exec>
void Pipeline<Exec>::run(Exec const& exec, Batches const& source) {
  ProfiledRegion const region("thresher::pipeline::run");
  Run(exec, *buffers_, options_, handicaps_)(source);
}

template <class Exec>
void Pipeline<Exec>::run_one(Exec const& exec, std::unique_ptr<Batch<Exec>> batch) {
  Run(exec, *buffers_, options_, handicaps_)(std::move(batch));
}

#define THRESHER_INSTANTIATE(Exec) template class Pipeline<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
