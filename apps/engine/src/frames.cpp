// This file takes detector frames through the pipeline to a ClusterFinder, or gives it those on the device directly.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/device_timer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/engine/frames.hpp>

#include <bit>
#include <utility>

namespace thresher::engine {
namespace {

/// Copies clusters within the device, since one launch costs less than four copies do. It takes an item for each
/// offset, and for each four bytes of data.
struct CopyClusters {
  struct Pointers {
    Index* offsets;
    std::uint16_t* x;
    std::uint16_t* y;
    std::uint32_t* data;
  };

  Pointers from;
  Pointers to;
  Index offsets;
  Index clusters;
  Index data_bytes;

  KOKKOS_FUNCTION void operator()(Index i) const {
    if (i < offsets) to.offsets[i] = from.offsets[i];
    if (i < clusters) {
      to.x[i] = from.x[i];
      to.y[i] = from.y[i];
    }
    Index const words = data_bytes / 4;
    if (i < words) to.data[i] = from.data[i];
    if (i == 0 && data_bytes % 4 != 0)
      *reinterpret_cast<std::uint16_t*>(to.data + words) = *reinterpret_cast<std::uint16_t const*>(from.data + words);
  }
};

CopyClusters::Pointers pointers_to(std::array<void*, 4> const& arrays) {
  return {static_cast<Index*>(arrays[0]), static_cast<std::uint16_t*>(arrays[1]),
          static_cast<std::uint16_t*>(arrays[2]), static_cast<std::uint32_t*>(arrays[3])};
}

/// Holds a finder, and its workspace for each lane of the pipeline.
template <class Exec>
struct FinderLanes {
  ClusterFinder<Exec> finder;
  std::optional<NumberType> payload;
  std::array<std::optional<AnyClusterBatch<Exec>>, Pipeline<Exec>::lanes> workspaces{};

  /// Returns that lane's workspace, which it first enlarges if it must.
  AnyClusterBatch<Exec>& with_room(int lane, Index frames) {
    auto& workspace = workspaces[lane];
    if (!workspace || workspace->capacity() < frames) return workspace.emplace(finder, frames, payload);
    return *workspace;
  }
};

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
      : run_(run), first_(first), count_(std::min(run.batch_frames, run.feed.end - first)), read_{count_} {}

  std::size_t input_bytes() const override { return count_ * run_.feed.frame.bytes(); }

  std::byte const* pinned_input() const override {
    Array const& frame = run_.feed.frame;
    return is_gpu<Exec> || frame.data == nullptr ? nullptr
                                                 : static_cast<std::byte const*>(frame.data) + first_ * frame.bytes();
  }

  void read(std::span<std::byte> input) override { read_ = run_.feed.read(first_, count_, input); }

  void submit(Exec const& /*exec*/, int lane, Bytes input) override {
    Array const& frame = run_.feed.frame;
    Array const frames{
        const_cast<std::byte*>(input.data()), frame.type, {read_.frames, frame.shape[0], frame.shape[1]}};
    if (run_.are_darks) return run_.lanes.finder.add_darks(frames, run_.feed.padding);
    workspace_ = &run_.lanes.with_room(lane, run_.batch_frames);
    run_.lanes.finder.submit(frames, *workspace_, run_.feed.padding);
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override {
    if (run_.feed.progress) run_.feed.progress(count_);
    if (run_.are_darks) return {};
    auto const [offsets, x, y, data] = run_.lanes.finder.collect(*workspace_);
    read_.result.totals.sums["clusters"] = {x.size()};
    if (!run_.lanes.payload) return {};
    data_ = {nullptr, data.type, data.shape};
    return {offsets.values(), x.values(), y.values(), data.values()};
  }

  void write(std::span<Bytes const> outputs) override {
    if (!outputs.empty()) {
      auto const offsets = values_in<Index>(outputs[0]);
      std::vector<Index> sizes(read_.frames);
      for (std::size_t f = 0; f < sizes.size(); ++f) sizes[f] = offsets[f + 1] - offsets[f];
      Columns& columns = read_.result.columns;
      columns["sizes"] = Array::owning(std::move(sizes));
      columns["x"] = Array::borrowing(values_in<std::uint16_t>(outputs[1]));
      columns["y"] = Array::borrowing(values_in<std::uint16_t>(outputs[2]));
      columns["data"] = Array::borrowing(data_.type, outputs[3], data_.row_shape());
    }
    run_.emit(read_.result);
  }

  /// Takes all those steps on this thread. Only a backend that reaches the host's memory can do that.
  void run_alone(Exec const& exec) {
    std::byte const* const ready = pinned_input();
    auto const buffer = std::make_unique_for_overwrite<std::byte[]>(ready == nullptr ? input_bytes() : 0);
    if (ready == nullptr) read({buffer.get(), input_bytes()});
    submit(exec, 0, {ready == nullptr ? buffer.get() : ready, input_bytes()});
    write(collect(exec, 0));
  }

 private:
  Run const& run_;
  Index first_;
  Index count_;
  FrameFeed::Read read_;
  AnyClusterBatch<Exec>* workspace_ = nullptr;
  Array data_;  // for its type and shape
};

/// This is the Finder for one backend.
template <class Exec>
class FinderOn final : public Finder {
 public:
  FinderOn(Exec const& exec, ClusterOptions const& options, FinderSettings const& settings)
      : exec_(exec), settings_(settings), lanes_{{exec, options}, settings.payload} {}

  void add_darks(Where const& where, FrameFeed const& darks, Emit const& emit) override {
    in_turn(where, [&] { take({lanes_, darks, emit, true}); });
  }

  void search(Where const& where, FrameFeed const& frames, Emit const& emit) override {
    in_turn(where, [&] { take({lanes_, frames, emit, false}); });
  }

  void add_device_darks(Where const& where, Array const& darks) override {
    in_turn(where, [&] { lanes_.finder.add_darks(darks); });
  }

  Index search_on_device(Where const& where, Array const& frames) override {
    in_turn(where, [&] {
      found_ = {};
      ClusterFinder<Exec>& finder = lanes_.finder;
      auto& workspace = lanes_.with_room(0, std::clamp<Index>(frames.shape.at(0), 1, finder.usual_batch()));
      if (frames.shape[0] > workspace.capacity()) {
        found_ = finder.find(frames, workspace);
        return;
      }
      // The clusters of a single batch can stay where they are, which saves allocations.
      finder.submit(frames, workspace);
      found_ = finder.collect(workspace);
    });
    return found_.x.size();
  }

  void copy_found(Where const& where, std::array<std::uintptr_t, 4> const& to) override {
    auto const found = std::exchange(found_, {});
    CopyClusters const copy{pointers_to({found.offsets.data, found.x.data, found.y.data, found.data.data}),
                            pointers_to(std::bit_cast<std::array<void*, 4>>(to)), found.offsets.size(), found.x.size(),
                            found.data.bytes()};
    Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> const items(exec_, 0,
                                                                    std::max(copy.offsets, copy.data_bytes / 4));
    in_turn(where, [&] {
      Kokkos::parallel_for("thresher::clusters::copy", items, copy);
      if (found.x.owner) fence(exec_, "thresher::clusters::copy");  // They are about to be freed.
    });
  }

  Index blank_darks() const override { return lanes_.finder.blank_darks(); }
  Pedestal pedestal(Where const& /*where*/) override { return lanes_.finder.pedestal(); }
  void restore(Where const& /*where*/, Pedestal const& pedestal) override { lanes_.finder.restore(pedestal); }
  void reset(Where const& /*where*/) override { lanes_.finder.reset(); }
  Spectrum spectrum(Where const& /*where*/) override { return lanes_.finder.spectrum(); }
  std::vector<Index> hit_map(Where const& /*where*/) override { return lanes_.finder.hit_map(); }
  std::vector<Index> frames_since_quiet(Where const& /*where*/) override { return lanes_.finder.frames_since_quiet(); }

 private:
  /// Work that fails may leave workspaces that were never collected, so it drops them all.
  void in_turn(Where const& where, std::function<void()> const& work) {
    try {
      on(where, [&](auto const& /*exec*/) { work(); });
    } catch (...) {
      for (auto& workspace : lanes_.workspaces) workspace.reset();
      throw;
    }
  }

  void take(typename FrameBatch<Exec>::Run const& run) {
    FrameFeed const& feed = run.feed;
    // Starting the pipeline's threads would take longer than a few frames do.
    if (!is_gpu<Exec> && settings_.timings == nullptr && feed.end - feed.begin <= run.batch_frames)
      return FrameBatch<Exec>(run, feed.begin).run_alone(exec_);

    if (!pipeline_) {
      auto const spare = static_cast<int>(std::clamp<Index>(settings_.useful_readers, 2, default_readers(exec_)));
      pipeline_ = std::make_unique<Pipeline<Exec>>(
          PipelineOptions{settings_.readers > 0 ? settings_.readers : spare, settings_.timings});
    }
    KernelTimer<Exec> timer(exec_, settings_.timings);
    Index next = feed.begin;
    pipeline_->run(exec_, [&]() -> std::unique_ptr<Batch<Exec>> {
      if (next >= feed.end && next > feed.begin) return nullptr;
      return std::make_unique<FrameBatch<Exec>>(run, std::exchange(next, next + run.batch_frames));
    });
    timer.finish();
  }

  Exec exec_;
  FinderSettings settings_;
  FinderLanes<Exec> lanes_;
  std::unique_ptr<Pipeline<Exec>> pipeline_;
  ClusterArrays found_;
};

/// Makes the Finder for the backend that a caller names.
class FrameKernels final : public Frames {
 public:
  std::shared_ptr<Finder> make_finder(Where const& where, ClusterOptions const& options,
                                      FinderSettings const& settings) override {
    return on(where, [&]<class Exec>(Exec const& exec) -> std::shared_ptr<Finder> {
      return std::make_shared<FinderOn<Exec>>(exec, options, settings);
    });
  }
};

}  // namespace

Frames& frame_kernels() {
  static FrameKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
