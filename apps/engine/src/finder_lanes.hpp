#pragma once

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
    for (Lane& lane : lanes_) lane.knows_form = false;
  }

  void add_darks(int lane, FrameFeed::Read const& read, std::byte const* input) {
    Array const darks = prepare(lanes_[lane], read, input);
    check(lanes_[lane], read);
    finder.add_darks(darks, padding());
  }

  /// The lane's workspace gets room for `capacity` frames, if it has less.
  void submit(int lane, FrameFeed::Read const& read, std::byte const* input, Index capacity) {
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
  };

  /// Where padding is hidden, the preparer sets every bit only of the samples that are absent.
  Padding padding() const { return hides_padding(feed_->form.type) ? Padding::single_samples : feed_->padding; }

  Array prepare(Lane& lane, FrameFeed::Read const& read, std::byte const* input) {
    if (!lane.preparer) lane.preparer = std::make_unique<FramePreparer<Exec>>(exec_);
    if (!std::exchange(lane.knows_form, true)) lane.preparer->expect(feed_->form);
    return lane.preparer->prepare(read.batch, input);
  }

  void check(Lane& lane, FrameFeed::Read const& read) {
    if (auto const fault = lane.preparer->fault()) feed_->refuse(read, *fault);
  }

  Exec exec_;
  FrameFeed const* feed_ = nullptr;
  std::array<Lane, Pipeline<Exec>::lanes> lanes_;
};

}  // namespace thresher::engine
