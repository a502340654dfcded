#pragma once

#include "stage_chain.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/clusters/preparer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/engine/frames.hpp>

#include <utility>

namespace thresher::engine {

/// Takes batches that are on the device to a finder. Each lane of the pipeline has its own preparer and workspace.
template <class Exec>
class FinderLanes {
 public:
  FinderLanes(Exec const& exec, ClusterOptions const& options, std::optional<NumberType> type)
      : finder(exec, options), payload(type), exec_(exec) {}

  /// The batches from now on come from `feed`, to which this keeps a reference.
  void begin(FrameFeed const& feed) {
    feed_ = &feed;
    has_ended_ = has_overflowed_ = false;
    for (Lane& lane : lanes_) lane.knows_form = false;
  }

  void add_darks(int lane, FrameFeed::Read const& read, std::byte const* input) {
    Array const darks = prepare(lanes_[lane], read, input);
    check(lanes_[lane], read);
    finder.add_darks(darks, padding());
  }

  /// Leaves a live source's batch only the frames before its first fault, since the finder cannot take a frame back.
  void cut_at_fault(int lane, FrameFeed::Read& read, std::byte const* input) {
    if (has_ended_) return read.keep_first(0);
    prepare(lanes_[lane], read, input);
    auto const fault = lanes_[lane].preparer->fault();
    try {
      if (fault) feed_->refuse(read, *fault);
    } catch (std::runtime_error const& error) {
      end_early(error.what());
      read.keep_first(fault.value().frame);
    }
  }

  /// The lane's workspace gets room for `capacity` frames, if it has less.
  void submit(int lane, FrameFeed::Read const& read, std::byte const* input, Index capacity) {
    if (Lane& own = lanes_[lane]; !feed_->finds_clusters) {
      own.given = own.stages.run(exec_, feed_->stages, {{"frames", prepare(own, read, input)}}, padding());
      return;
    }
    auto& workspace = lanes_[lane].workspace;
    if (!workspace || workspace->capacity() < capacity) {
      workspace.reset();
      workspace = std::make_unique<AnyClusterBatch<Exec>>(finder, capacity, payload);
    }
    finder.submit(prepare(lanes_[lane], read, input), *workspace, padding());
  }

  ClusterArrays collect(int lane, FrameFeed::Read const& read) {
    check(lanes_[lane], read);
    return finder.collect(*lanes_[lane].workspace);
  }

  /// Collects a batch, counts its clusters in `read`, and returns the columns that are to go to the host.
  Columns columns(int lane, FrameFeed::Read& read) {
    Lane& own = lanes_[lane];
    if (!feed_->finds_clusters) {
      check(own, read);
      return std::exchange(own.given, {});
    }
    auto const [offsets, x, y, data] = feed_->end_early ? collect_what_fits(lane, read) : collect(lane, read);
    read.result.totals.sums["clusters"] = {x.size()};
    if (!payload) return {};
    Columns last = own.stages.run(exec_, feed_->stages, {{"offsets", offsets}, {"x", x}, {"y", y}, {"data", data}}, {});
    // The download has a queue of its own, which knows only of the work that was submitted.
    if (!feed_->stages.empty() && !last.empty()) fence(exec_, "thresher::stage::end");
    return last;
  }

  /// Work that fails may leave workspaces that were never collected.
  void drop_workspaces() {
    for (Lane& lane : lanes_) lane.workspace.reset();
  }

  ClusterFinder<Exec> finder;
  std::optional<NumberType> payload;

 private:
  struct Lane {
    std::unique_ptr<FramePreparer<Exec>> preparer;
    bool knows_form = false;
    std::unique_ptr<AnyClusterBatch<Exec>> workspace;
    StageChain<Exec> filter;
    StageChain<Exec> stages;
    Columns given;
  };

  void end_early(std::string const& cause) {
    if (!std::exchange(has_ended_, true)) feed_->end_early(cause);
  }

  /// Gives no frames from the first batch on whose values do not fit the payload.
  ClusterArrays collect_what_fits(int lane, FrameFeed::Read& read) {
    try {
      if (!has_overflowed_) return collect(lane, read);
    } catch (std::overflow_error const& error) {
      has_overflowed_ = true;
      end_early(error.what());
    }
    read.keep_first(0);
    lanes_[lane].workspace.reset();
    submit(lane, read, nullptr, 1);
    return collect(lane, read);
  }

  /// Where padding is hidden, the preparer sets every bit only of the samples that are absent.
  Padding padding() const { return hides_padding(feed_->form.type) ? Padding::single_samples : feed_->padding; }

  Array prepare(Lane& lane, FrameFeed::Read const& read, std::byte const* input) {
    if (!lane.preparer) lane.preparer = std::make_unique<FramePreparer<Exec>>(exec_);
    if (!std::exchange(lane.knows_form, true)) lane.preparer->expect(feed_->form);
    Array frames = lane.preparer->prepare(read.batch, input);
    if (feed_->filter == nullptr) return frames;
    return lane.filter.run(exec_, {&feed_->filter, 1}, {{"frames", frames}}, padding()).at("frames");
  }

  void check(Lane& lane, FrameFeed::Read const& read) {
    if (auto const fault = lane.preparer->fault()) feed_->refuse(read, *fault);
  }

  Exec exec_;
  FrameFeed const* feed_ = nullptr;
  // These two are for a live source.
  bool has_ended_ = false;
  bool has_overflowed_ = false;
  std::array<Lane, Pipeline<Exec>::lanes> lanes_;
};

}  // namespace thresher::engine
