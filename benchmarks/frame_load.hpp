#pragma once

// These are the frames that the cluster steps work on.

#include "device_step.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/io/frames/frame_source.hpp>

#include <future>

namespace thresher::benchmarks {

/// Holds a file's frames in pinned memory.
template <class Exec>
struct HostFrames {
  HostFrames(Settings const& settings, bool darks) {
    require(!settings.frames_file.empty(), "name a file from `thresher simulate frames` with --frames-file");
    auto const file = io::frames::FrameSource::open({settings.frames_file, ""}, darks);
    require(file->type == NumberType::of<std::uint16_t>(), "the frames must be uint16");
    bytes = allocate_pinned<char, Exec>("thresher::benchmark::frames", file->frames * file->frame_bytes());
    count = file->frames;
    rows = file->rows;
    cols = file->cols;
    constexpr Index pieces = 8;
    std::vector<std::future<void>> reads;
    reads.reserve(pieces);
    for (Index piece = 0; piece < pieces; ++piece) {
      reads.push_back(std::async(std::launch::async, [&, piece] {
        Index const first = count * piece / pieces;
        std::vector<io::frames::FrameTag> tags(count * (piece + 1) / pieces - first);
        std::span const part(bytes.data() + first * file->frame_bytes(), tags.size() * file->frame_bytes());
        file->read(first, std::as_writable_bytes(part), tags);
      }));
    }
    for (auto& read : reads) read.get();
  }

  Vector<char, Exec> on_device() const {
    return Kokkos::create_mirror_view_and_copy(typename Exec::memory_space(), bytes);
  }

  /// Returns up to `most` frames from `first` on, of `bytes` or of a copy of them that begins at `start`.
  Array part(char* start, Index first, Index most) const {
    return {
        start + first * rows * cols * 2, NumberType::of<std::uint16_t>(), {std::min(most, count - first), rows, cols}};
  }

  PinnedVector<char, Exec> bytes;
  Index count = 0;
  Index rows = 0;
  Index cols = 0;
};

/// Holds a finder that has had its darks, on a queue of its own.
template <class Exec>
struct FrameLoad {
  FrameLoad(Settings const& settings, ClusterOptions options, detail::LaunchLimit limit = {})
      : frames(settings, false) {
    options.rows = static_cast<int>(frames.rows);
    options.cols = static_cast<int>(frames.cols);
    finder = std::make_unique<ClusterFinder<Exec>>(queue.exec(), options, limit);
    HostFrames<Exec> const darks(settings, true);
    auto const uploaded = darks.on_device();
    finder->add_darks(darks.part(uploaded.data(), 0, darks.count));
    start = finder->pedestal();
  }

  /// Each run begins after the darks, so each must find the same.
  template <class Work>
  double seconds_for(Work const& work) {
    finder->restore(start);
    Stopwatch const watch;
    work();
    fence(queue.exec(), "thresher::benchmark::end");
    return watch.seconds();
  }

  HostFrames<Exec> frames;
  Queue<Exec> queue;
  std::unique_ptr<ClusterFinder<Exec>> finder;
  Pedestal start;
  Index clusters = 0;  // in the last run
};

}  // namespace thresher::benchmarks
