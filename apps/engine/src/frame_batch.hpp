#pragma once

#include "finder_lanes.hpp"

#include <thresher/core/workers.hpp>

#include <future>

namespace thresher::engine {

/// Describes `count` frames of an array, from `first` on.
inline FrameFeed::Read part_of_array(FrameFeed const& feed, Index first, Index count) {
  return {{count, count * feed.form.frame_bytes()}, {first}};
}

/// Takes some frames of a feed through the pipeline, as darks or to be searched.
template <class Exec>
class FrameBatch : public Batch<Exec> {
 public:
  /// All batches of one feed share this.
  struct Run {
    FinderLanes<Exec>& lanes;
    FrameFeed const& feed;
    Emit const& emit;
    bool are_darks;
    Workers& copiers;
    Index batch_frames = std::clamp<Index>(feed.end - feed.begin, 1, feed.batch_frames);
  };

  FrameBatch(Run const& run, Index first, Index count)
      : run_(run), first_(first), count_(count), read_(part_of_array(run.feed, first, count)) {}

  /// A live source's batches differ in length, and pinned buffers are slow to grow.
  std::size_t input_bytes() const override {
    return run_.feed.read ? run_.feed.room(run_.feed.await ? run_.batch_frames : count_) : bytes_read();
  }
  std::size_t bytes_read() const override { return read_.batch.bytes; }
  std::byte const* pinned_input() const override { return is_gpu<Exec> || run_.feed.read ? nullptr : in_array(); }

  void read(std::span<std::byte> input) override {
    if (run_.feed.read) {
      read_ = run_.feed.read(first_, count_, input);
    } else {
      copy_from_array(input);
    }
  }

  void submit(Exec const& /*exec*/, int lane, Bytes input) override {
    if (run_.feed.end_early) run_.lanes.cut_at_fault(lane, read_, input.data());
    run_.are_darks ? run_.lanes.add_darks(lane, read_, input.data())
                   : run_.lanes.submit(lane, read_, input.data(), run_.batch_frames);
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
    Columns columns = run_.are_darks ? Columns{} : run_.lanes.columns(lane, read_);
    if (run_.feed.progress) run_.feed.progress(count_);
    return download_.begin(std::move(columns));
  }

  void write(std::span<Bytes const> outputs) override {
    Result result = std::move(read_.result);  // The batch must not keep the owner of its own outputs.
    download_.end(outputs, result.columns, this->outputs_owner.lock());
    run_.emit(result);
  }

 private:
  std::byte const* in_array() const { return run_.feed.frames + first_ * run_.feed.form.frame_bytes(); }

  /// All threads copy one batch together. The device can then start soon, and few buffers take turns in the cache.
  void copy_from_array(std::span<std::byte> input) const {
    constexpr std::size_t piece = 1 << 20;
    auto const copy = [from = in_array(), input](std::size_t first) {
      std::copy_n(from + first, std::min(input.size() - first, std::size_t{piece}), input.data() + first);
    };
    if (input.size() < 4 * piece) return void(std::copy_n(in_array(), input.size(), input.data()));
    // Each piece shares this, and the last to let go of it ends the wait.
    auto unfinished = std::make_shared<std::promise<void>>();
    std::future<void> const finished = unfinished->get_future();
    for (std::size_t first = 0; first < input.size(); first += piece)
      run_.copiers.post([copy, first, unfinished] { copy(first); });
    unfinished.reset();
    finished.wait();
  }

  Run const& run_;
  Index first_;
  Index count_;
  FrameFeed::Read read_;
  Download download_;
};

}  // namespace thresher::engine
