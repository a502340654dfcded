#pragma once

#include "finder_lanes.hpp"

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
      std::copy_n(in_array(), input.size(), input.data());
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

  Run const& run_;
  Index first_;
  Index count_;
  FrameFeed::Read read_;
  Download download_;
};

}  // namespace thresher::engine
