#pragma once

// A device needs about a thousand compressed pieces at once, which is more than pinned buffers should hold. So small
// batches carry the pieces of a group of stretches there, another starts their unpacking on a queue of its own, and a
// later one waits for that.

#include "event_batches.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/events/unpacker.hpp>

#include <future>

namespace thresher::engine {

/// Holds the device's memory and queue for one group after another.
template <class Exec>
struct UnpackingPlace {
  Queue<Exec> queue;
  Marker<Exec> loaded;
  Marker<Exec> unpacked;
  Vector<char, Exec> stored;
  events::Unpacker<Exec> unpacker;
};

/// Holds stretches that follow each other, of which the device unpacks those that have loads together.
template <class Exec>
class StoredGroup {
 public:
  /// Stands for some events of a run, or without a stretch for its end.
  struct Member {
    EventRun<Exec>* run;
    std::optional<events::EventStretch> stretch;
    /// Its stored bytes start here.
    Index from = 0;
    std::optional<events::StoredEvents> events{};
    /// Once the group is unpacked, this is where its block lies, or null if the host has to decode it.
    std::byte const* block = nullptr;
  };

  /// It aims at `usual_bytes` of decoded pieces.
  StoredGroup(UnpackingPlace<Exec>& place, KernelTimer<Exec>& timer, Index usual_bytes)
      : place_(place), timer_(timer), usual_bytes_(usual_bytes) {}

  std::deque<Member>& members() { return members_; }
  /// Each stretch keeps a file open.
  bool is_full() const { return expected_bytes_ >= usual_bytes_ || pieces_ >= 4096 || members_.size() >= 16; }

  /// Adds a member, and the batches that carry its pieces.
  void add(Member member, std::deque<std::unique_ptr<Batch<Exec>>>& batches) {
    Member& own = members_.emplace_back(std::move(member));
    if (!own.stretch) return;
    own.from = stored_bytes_;
    for (events::EventStretch::Load& load : own.stretch->loads) {
      batches.push_back(std::make_unique<Carrier>(*this, load, stored_bytes_));
      stored_bytes_ += static_cast<Index>(load.bytes);
    }
    pieces_ += own.stretch->pieces;
    expected_bytes_ += own.stretch->expected_bytes;
  }

  /// This comes after all members' batches.
  std::unique_ptr<Batch<Exec>> starter() { return std::make_unique<Starter>(*this); }
  /// Once this has passed through the pipeline, `is_unpacked` says so.
  std::unique_ptr<Batch<Exec>> finisher() { return std::make_unique<Finisher>(*this); }
  /// Waits only a short time, since a pipeline that has failed does not finish its batches.
  bool is_unpacked() const { return done_.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready; }

 private:
  using Unpacker = events::Unpacker<Exec>;

  class Carrier : public IdleBatch<Exec> {
   public:
    Carrier(StoredGroup& group, events::EventStretch::Load const& load, Index to)
        : group_(group), load_(load), to_(to) {}

    std::size_t input_bytes() const override { return load_.bytes; }
    void read(std::span<std::byte> input) override { load_.read(input); }
    void submit(Exec const& exec, int /*lane*/, Bytes input) override { group_.store(exec, input, to_); }

   private:
    StoredGroup& group_;
    events::EventStretch::Load const& load_;
    Index to_;
  };

  class Starter : public IdleBatch<Exec> {
   public:
    explicit Starter(StoredGroup& group) : group_(group) {}
    void submit(Exec const& exec, int /*lane*/, Bytes /*input*/) override { group_.start(exec); }

   private:
    StoredGroup& group_;
  };

  class Finisher : public IdleBatch<Exec> {
   public:
    explicit Finisher(StoredGroup& group) : group_(group) {}
    void submit(Exec const& exec, int /*lane*/, Bytes /*input*/) override { group_.place_.unpacked.precede(exec); }
    std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override {
      group_.finish();
      return {};
    }

   private:
    StoredGroup& group_;
  };

  void store(Exec const& exec, Bytes input, Index to) {
    if (Index const bytes = stored_bytes_ + Unpacker::margin; length(place_.stored) < bytes) {
      place_.stored = {};
      place_.stored = allocate<char>(exec, "thresher::unpack::stored", bytes + bytes / 8);
    }
    Kokkos::deep_copy(exec, slice(place_.stored, to, to + std::ssize(input)),
                      Vector<char const, Exec>(reinterpret_cast<char const*>(input.data()), input.size()));
  }

  void start(Exec const& exec) {
    // A file may have understated its sizes, or hold small numbers that take more room in a block.
    Index room = 4 * std::max(usual_bytes_, expected_bytes_);
    std::vector<typename Unpacker::Input> inputs;
    for (Member& own : members_) {
      if (own.stretch && !own.stretch->loads.empty()) own.events = own.stretch->describe();
      if (own.events && Unpacker::bytes_for(*own.events) > room) own.events.reset();
      if (!own.events) continue;
      room -= Unpacker::bytes_for(*own.events);
      inputs.push_back({&*own.events, reinterpret_cast<std::byte const*>(place_.stored.data()) + own.from});
    }
    if (pieces_ > 0) {
      // The decoders load a few bytes beyond the last piece, and ignore them.
      static constexpr std::array<char, Unpacker::margin> zeros{};
      Kokkos::deep_copy(exec, slice(place_.stored, stored_bytes_, stored_bytes_ + Unpacker::margin),
                        HostVector<char const>(zeros.data(), zeros.size()));
    }
    Exec const& queue = place_.queue.exec();
    place_.loaded.record(exec);
    place_.loaded.precede(queue);
    timer_.on(queue, [&] { place_.unpacker.submit(queue, inputs); });
    place_.unpacked.record(queue);
  }

  void finish() {
    std::size_t input = 0;
    for (Member& own : members_) own.block = own.events ? place_.unpacker.block_of(input++) : nullptr;
    // The planner may destroy this group as soon as it is told.
    std::exchange(finished_, {}).set_value();
  }

  UnpackingPlace<Exec>& place_;
  KernelTimer<Exec>& timer_;
  Index usual_bytes_;
  std::deque<Member> members_;
  Index stored_bytes_ = Unpacker::margin;
  Index expected_bytes_ = 0;
  Index pieces_ = 0;
  std::promise<void> finished_;
  std::future<void> done_ = finished_.get_future();
};

}  // namespace thresher::engine
