#pragma once

// This is the cluster finder of <thresher/clusters/finder.hpp>, with a pipeline that brings it frames from the host.

#include <thresher/clusters/options.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/engine/result.hpp>

#include <array>

namespace thresher::engine {

/// Supplies a finder with the frames from `begin` to `end` - 1 of a file or an array.
struct FrameFeed {
  /// Says how many frames a read has left for the finder. The finder adds their clusters to `result`.
  struct Read {
    std::int64_t frames = 0;
    Result result{};
  };

  /// This has the type and the shape [row, column] of the frames that `read` gives. If it has data too, then all frames
  /// from 0 on lie there ready, and a backend that reaches the host's memory does not call `read`.
  Array frame;
  Padding padding = Padding::stretches;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t batch_frames = 1;
  /// Puts those of `count` frames that are to be searched at the start of `out`. Many threads call it at once.
  std::function<Read(std::int64_t first, std::int64_t count, std::span<std::byte> out)> read{};
  /// Is told the `count` of each batch, on the finder's thread. It may throw to stop the work.
  std::function<void(std::int64_t count)> progress{};
};

/// Says what a finder returns, and how its pipeline runs.
struct FinderSettings {
  /// Without a payload, only the spectrum and the maps are filled.
  std::optional<NumberType> payload{};
  /// With 0, the spare cores read, up to `useful_readers` of them.
  int readers = 0;
  std::int64_t useful_readers = 8;
  Timings* timings = nullptr;
};

/// Keeps one ClusterFinder and one pipeline, whose buffers serve all its calls.
class Finder : public Interface {
 public:
  // These two emit one Result for each batch, and at least one.

  virtual void add_darks(Where const& where, FrameFeed const& darks, Emit const& emit) = 0;
  /// Adds the sum "clusters" to each Result. With a payload it also adds the columns "x", "y" and "data", and "sizes",
  /// which counts each frame's clusters.
  virtual void search(Where const& where, FrameFeed const& frames, Emit const& emit) = 0;

  // These three take stacks that are in the backend's memory already.

  virtual void add_device_darks(Where const& where, Array const& darks) = 0;
  /// Returns the number of clusters, for which the caller then makes room.
  virtual std::int64_t search_on_device(Where const& where, Array const& frames) = 0;
  /// Enqueues the copy of those clusters to the addresses of their offsets, x, y and data.
  virtual void copy_found(Where const& where, std::array<std::uintptr_t, 4> const& to) = 0;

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
};

}  // namespace thresher::engine
