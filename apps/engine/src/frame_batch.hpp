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

  FrameBatch(Run const& run, Index first)
      : run_(run),
        first_(first),
        count_(std::min(run.batch_frames, run.feed.end - first)),
        read_(part_of_array(run.feed, first, count_)) {}

  std::size_t input_bytes() const override { return run_.feed.read ? run_.feed.room(count_) : bytes_read(); }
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
    run_.are_darks ? run_.lanes.add_darks(lane, read_, input.data())
                   : run_.lanes.submit(lane, read_, input.data(), run_.batch_frames);
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
    if (run_.feed.progress) run_.feed.progress(count_);
    if (run_.are_darks) return {};
    auto const [offsets, x, y, data] = run_.lanes.collect(lane, read_);
    read_.result.totals.sums["clusters"] = {x.size()};
    if (!run_.lanes.payload) return {};
    data_ = {nullptr, data.type, data.shape};
    return {offsets.values(), x.values(), y.values(), data.values()};
  }

  void write(std::span<Bytes const> outputs) override {
    if (!outputs.empty()) {
      auto const offsets = values_in<Index>(outputs[0]);
      std::vector<Index> sizes(read_.batch.frames);
      for (std::size_t f = 0; f < sizes.size(); ++f) sizes[f] = offsets[f + 1] - offsets[f];
      Columns& columns = read_.result.columns;
      columns["sizes"] = Array::owning(std::move(sizes));
      columns["x"] = Array::borrowing(values_in<std::uint16_t>(outputs[1]));
      columns["y"] = Array::borrowing(values_in<std::uint16_t>(outputs[2]));
      columns["data"] = Array::borrowing(data_.type, outputs[3], data_.row_shape());
      for (char const* const name : {"x", "y", "data"}) columns[name].owner = this->outputs_owner.lock();
    }
    run_.emit(std::exchange(read_.result, {}));  // The batch must not keep the owner of its own outputs.
  }

 private:
  std::byte const* in_array() const { return run_.feed.frames + first_ * run_.feed.form.frame_bytes(); }

  Run const& run_;
  Index first_;
  Index count_;
  FrameFeed::Read read_;
  Array data_;  // for its type and shape
};

}  // namespace thresher::engine
