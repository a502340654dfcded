#pragma once

// The frames that the cluster steps work on.

#include "device_step.hpp"

#include <thresher/clusters/detail/engine.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/io/frames/frame_reader.hpp>

#include <future>

namespace thresher::benchmarks {

/// In pinned memory.
template <class Exec>
struct HostFrames {
  HostFrames(Settings const& settings, bool darks) {
    require(!settings.frames_file.empty(), "name a file from `thresher simulate frames` with --frames-file");
    auto const file = io::frames::FrameFile::open({settings.frames_file, ""}, darks);
    require(file->type == NumberType::of<std::uint16_t>(), "the frames must be uint16");
    bytes = allocate_pinned<char, Exec>("thresher::benchmark::frames", file->frames * file->frame_bytes());
    raw = {bytes.data(), detail::SampleType::uint16, file->frames, file->rows, file->cols};
    constexpr Index pieces = 8;
    std::vector<std::future<void>> reads;
    reads.reserve(pieces);
    for (Index piece = 0; piece < pieces; ++piece) {
      reads.push_back(std::async(std::launch::async, [&, piece] {
        Index const first = raw.count * piece / pieces;
        std::vector<io::frames::FrameTag> tags(raw.count * (piece + 1) / pieces - first);
        std::span const part(bytes.data() + first * raw.frame_bytes(), tags.size() * raw.frame_bytes());
        file->read(first, std::as_writable_bytes(part), tags);
      }));
    }
    for (auto& read : reads) read.get();
  }

  Vector<char, Exec> on_device() const {
    return Kokkos::create_mirror_view_and_copy(typename Exec::memory_space(), bytes);
  }

  PinnedVector<char, Exec> bytes;
  detail::RawFrames raw{};
};

/// A finder that has had its darks, on a stream of its own.
template <class Exec>
struct FrameLoad {
  FrameLoad(Settings const& settings, ClusterOptions options) : frames(settings, false) {
    options.rows = static_cast<int>(frames.raw.rows);
    options.cols = static_cast<int>(frames.raw.cols);
    engine = std::make_unique<detail::ClusterEngine<Exec>>(stream.exec(), options);
    HostFrames<Exec> const darks(settings, true);
    auto const uploaded = darks.on_device();
    engine->add_darks({uploaded.data(), darks.raw.type, darks.raw.count, darks.raw.rows, darks.raw.cols});
    start = engine->pedestal();
  }

  /// Each run begins after the darks, so each must find the same.
  template <class Work>
  double seconds_for(Work const& work) {
    engine->restore(start);
    Stopwatch const watch;
    work();
    fence(stream.exec(), "thresher::benchmark::end");
    return watch.seconds();
  }

  HostFrames<Exec> frames;
  Queue<Exec> stream;
  std::unique_ptr<detail::ClusterEngine<Exec>> engine;
  Pedestal start;
  Index clusters = 0;  // in the last run
};

}  // namespace thresher::benchmarks
