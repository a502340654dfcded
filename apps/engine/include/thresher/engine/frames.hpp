#pragma once

// This is the cluster finder of <thresher/clusters/finder.hpp>, with a pipeline that brings it frames from the host.

#include <thresher/clusters/options.hpp>
#include <thresher/clusters/stored_form.hpp>
#include <thresher/core/stored_batch.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/engine/stages.hpp>

#include <array>

namespace thresher::engine {

/// Supplies a finder with the frames from `begin` to `end` - 1 of a file or an array.
struct FrameFeed {
  /// Describes the batch that a read has left for the finder, which adds its clusters to `result`.
  struct Read {
    StoredBatch batch{};
    /// These are its frames' places in the input. For an array there is only the first.
    std::vector<std::int64_t> places{};
    Result result{};

    /// Drops all but the first frames of a live source's batch.
    void keep_first(std::int64_t frames) {
      batch.frames = result.columns.at("frame_number").shape[0] = frames;
      result.totals.sums["searched"] = {frames};
    }
  };

  StoredForm form;
  Padding padding = Padding::stretches;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t batch_frames = 1;
  /// Points to frame 0 of an array. Without one, the next two functions supply the frames.
  std::byte const* frames = nullptr;
  /// Returns the size of the buffer that `read` needs.
  std::function<std::int64_t(std::int64_t count)> room{};
  /// Puts those of `count` frames that are to be searched into `out`. Many threads call it at once.
  std::function<Read(std::int64_t first, std::int64_t count, std::span<std::byte> out)> read{};
  /// Throws the error for a fault in a batch.
  std::function<void(Read const& batch, FrameFault fault)> refuse{};
  /// Is told the `count` of each batch, on the finder's thread. It may throw to stop the work.
  std::function<void(std::int64_t count)> progress{};
  /// A live source has this. It waits a moment for up to `most` frames from `first` on, and returns how many have come,
  /// or nothing at the end.
  std::function<std::optional<std::int64_t>(std::int64_t first, std::int64_t most)> await{};
  /// A live source cannot be read again, so a frame that cannot be searched only ends it. This is told why.
  std::function<void(std::string const& cause)> end_early{};

  /// If there is a filter, the finder gets the frames that it gives.
  Stage* filter = nullptr;
  /// These follow the finder, and a search gives the columns of the last in place of the clusters.
  std::vector<Stage*> stages{};
  /// Without this, a search passes the frames straight to the stages.
  bool finds_clusters = true;
};

/// Says what a finder returns, and how its pipeline runs.
struct FinderSettings {
  /// Without a payload, only the spectrum and the maps are filled.
  std::optional<NumberType> payload{};
  /// With 0, the spare cores read, up to `useful_readers` of them.
  int readers = 0;
  std::int64_t useful_readers = 16;
  Timings* timings = nullptr;
};

/// Keeps one ClusterFinder. The finders of a process share a pipeline, whose buffers serve all their calls.
class Finder : public Interface {
 public:
  // These two emit one Result for each batch, and at least one.

  virtual void add_darks(Where const& where, FrameFeed const& darks, Emit const& emit) = 0;
  /// Adds the sum "clusters" to each Result. With a payload it also adds the columns "x", "y" and "data", and "sizes",
  /// which counts each frame's clusters.
  virtual void search(Where const& where, FrameFeed const& frames, Emit const& emit) = 0;

  // These take an array that is in the backend's memory already, of at most `device_batch` frames.

  virtual std::int64_t device_batch() const = 0;
  virtual void add_device_darks(Where const& where, FrameFeed const& darks) = 0;
  /// Returns the number of clusters, for which the caller then makes room.
  virtual std::int64_t search_on_device(Where const& where, FrameFeed const& frames) = 0;
  /// Enqueues the copy of those clusters to the addresses of their offsets, x, y and data. It adds `before` to the
  /// offsets.
  virtual void copy_found(Where const& where, std::int64_t before, std::array<std::uintptr_t, 4> const& to) = 0;

  // The rest are ClusterFinder's own.

  virtual std::int64_t blank_darks() const = 0;
  virtual Pedestal pedestal(Where const& where) = 0;
  virtual void restore(Where const& where, Pedestal const& pedestal) = 0;
  virtual void reset(Where const& where) = 0;
  virtual Spectrum spectrum(Where const& where) = 0;
  virtual std::vector<std::int64_t> hit_map(Where const& where) = 0;
  virtual std::vector<std::int64_t> frames_since_quiet(Where const& where) = 0;
};

/// This is the part of the engine that works on detector frames.
class Frames : public Interface {
 public:
  virtual std::shared_ptr<Finder> make_finder(Where const& where, ClusterOptions const& options,
                                              FinderSettings const& settings) = 0;
  virtual std::shared_ptr<Stage> make_stage(Where const& where, StageRecipe const& recipe) = 0;
  /// Emits one Result for each piece, whose "offsets" have become "sizes".
  virtual void pass_clusters(Where const& where, ClusterFeed const& feed, Emit const& emit) = 0;
};

}  // namespace thresher::engine
