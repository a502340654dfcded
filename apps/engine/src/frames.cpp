// This file takes detector frames through the pipeline to a ClusterFinder, or gives it those on the device directly.

#include "device.hpp"
#include "frame_batch.hpp"
#include "shared_pipeline.hpp"
#include "workloads.hpp"

#include <thresher/core/device_timer.hpp>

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
  Index before;

  KOKKOS_FUNCTION void operator()(Index i) const {
    if (i < offsets) to.offsets[i] = before + from.offsets[i];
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

/// This is the Finder for one backend.
template <class Exec>
class FinderOn final : public Finder {
 public:
  FinderOn(Exec const& exec, ClusterOptions const& options, FinderSettings const& settings)
      : exec_(exec), settings_(settings), lanes_(exec, options, settings.payload) {}

  void add_darks(Where const& where, FrameFeed const& darks, Emit const& emit) override {
    in_turn(where, darks, [&] { take(darks, emit, true); });
  }

  void search(Where const& where, FrameFeed const& frames, Emit const& emit) override {
    in_turn(where, frames, [&] { take(frames, emit, false); });
  }

  Index device_batch() const override { return lanes_.finder.usual_batch(); }

  void add_device_darks(Where const& where, FrameFeed const& darks) override {
    in_turn(where, darks, [&] { lanes_.add_darks(0, part_of_array(darks, 0, darks.end), darks.frames); });
  }

  Index search_on_device(Where const& where, FrameFeed const& frames) override {
    found_ = {};
    in_turn(where, frames, [&] {
      auto const read = part_of_array(frames, 0, frames.end);
      lanes_.submit(0, read, frames.frames, std::max<Index>(frames.end, 1));
      found_ = lanes_.collect(0, read);
    });
    return found_.x.size();
  }

  void copy_found(Where const& where, Index before, std::array<std::uintptr_t, 4> const& to) override {
    auto const found = std::exchange(found_, {});
    CopyClusters const copy{pointers_to({found.offsets.data, found.x.data, found.y.data, found.data.data}),
                            pointers_to(std::bit_cast<std::array<void*, 4>>(to)),
                            found.offsets.size(),
                            found.x.size(),
                            found.data.bytes(),
                            before};
    Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> const items(exec_, 0,
                                                                    std::max(copy.offsets, copy.data_bytes / 4));
    on(where, [&](auto const& /*exec*/) { Kokkos::parallel_for("thresher::clusters::copy", items, copy); });
  }

  Index blank_darks() const override { return lanes_.finder.blank_darks(); }
  Pedestal pedestal(Where const& /*where*/) override { return lanes_.finder.pedestal(); }
  void restore(Where const& /*where*/, Pedestal const& pedestal) override { lanes_.finder.restore(pedestal); }
  void reset(Where const& /*where*/) override { lanes_.finder.reset(); }
  Spectrum spectrum(Where const& /*where*/) override { return lanes_.finder.spectrum(); }
  std::vector<Index> hit_map(Where const& /*where*/) override { return lanes_.finder.hit_map(); }
  std::vector<Index> frames_since_quiet(Where const& /*where*/) override { return lanes_.finder.frames_since_quiet(); }

 private:
  void in_turn(Where const& where, FrameFeed const& feed, std::function<void()> const& work) {
    lanes_.begin(feed);
    try {
      on(where, [&](auto const& /*exec*/) { work(); });
    } catch (...) {
      lanes_.drop_workspaces();
      throw;
    }
  }

  void take(FrameFeed const& feed, Emit const& emit, bool are_darks) {
    Pipeline<Exec>& shared = kept<SharedPipeline<Exec>>().pipeline;
    Pipeline<Exec>& pipeline = own_pipeline_ ? *own_pipeline_ : shared;
    auto const spare = static_cast<int>(std::clamp<Index>(settings_.useful_readers, 2, default_readers(exec_)));
    int const threads = settings_.readers > 0 ? settings_.readers : spare;
    // An array's readers only hand their batches on to the copiers.
    pipeline.set_options({feed.read ? threads : std::min(threads, 4), settings_.timings});
    Workers copiers(threads);
    typename FrameBatch<Exec>::Run const run{lanes_, feed, emit, are_darks, copiers};
    KernelTimer<Exec> timer(exec_, settings_.timings);
    if (feed.end - feed.begin <= (feed.await ? 0 : run.batch_frames)) {
      pipeline.run_one(exec_, std::make_unique<FrameBatch<Exec>>(run, feed.begin, feed.end - feed.begin));
    } else {
      Index next = feed.begin;
      pipeline.run(exec_, [&]() -> std::unique_ptr<Batch<Exec>> {
        if (next >= feed.end) return nullptr;
        Index const most = std::min(run.batch_frames, feed.end - next);
        auto const count = feed.await ? feed.await(next, most) : std::optional(most);
        if (!count) return nullptr;
        return std::make_unique<FrameBatch<Exec>>(run, std::exchange(next, next + *count), *count);
      });
    }
    timer.finish();
    if (auto large = kept<SharedPipeline<Exec>>().give_up_if_large()) own_pipeline_ = std::move(large);
  }

  Exec exec_;
  FinderSettings settings_;
  FinderLanes<Exec> lanes_;
  std::unique_ptr<Pipeline<Exec>> own_pipeline_;
  ClusterArrays found_;
};

/// Makes the Finder or the Stage for the backend that a caller names.
class FrameKernels final : public Frames {
 public:
  std::shared_ptr<Finder> make_finder(Where const& where, ClusterOptions const& options,
                                      FinderSettings const& settings) override {
    return on(where, [&]<class Exec>(Exec const& exec) -> std::shared_ptr<Finder> {
      return std::make_shared<FinderOn<Exec>>(exec, options, settings);
    });
  }

  std::shared_ptr<Stage> make_stage(Where const& where, StageRecipe const& recipe) override {
    return make_stage_for(where, recipe);
  }

  void pass_clusters(Where const& where, ClusterFeed const& feed, Emit const& emit) override {
    pass_stored_clusters(where, feed, emit);
  }
};

}  // namespace

Frames& frame_kernels() {
  static FrameKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
