#include "clusters/search.hpp"
#include "device.hpp"

#include <thresher/clusters/detail/stream.hpp>
#include <thresher/core/device_timer.hpp>

namespace thresher::jobs {
namespace {

using detail::SampleType;

class FilePiece : public detail::FramePiece {
 public:
  FilePiece(FrameRange const& range, Index first, Index count, ClusterSink const& sink, FrameCounts& counts)
      : range_(range), first_(first), count_(count), sink_(sink), counts_(counts) {}

  Index frames() const override { return count_; }

  Index read(std::span<std::byte> out) override {
    read_ = io::frames::read_frames(*range_.file, range_.settings, first_, count_, out);
    return std::ssize(read_.numbers);
  }

  void take(detail::HostClusters const& clusters) override {
    counts_.searched += std::ssize(read_.numbers);
    counts_.unwritten += read_.unwritten;
    counts_.incomplete += read_.incomplete;
    counts_.zero += read_.zero;
    if (!sink_) return;
    counts_.clusters += clusters.offsets.back();
    sink_(read_.numbers, clusters);
  }

 private:
  FrameRange const& range_;
  Index first_;
  Index count_;
  ClusterSink const& sink_;
  FrameCounts& counts_;
  io::frames::FramesRead read_;
};

/// Without a sink, the frames are darks.
template <class Exec>
FrameCounts stream(detail::ClusterEngine<Exec>& engine, Pass const& pass, FrameRange const& range,
                   ClusterSink const& sink) {
  NumberType const type = io::frames::working_type(range.file->type);
  bool const real = type.kind == NumberType::Kind::real;
  detail::RawFrames layout{nullptr,
                           real              ? SampleType::float32
                           : type.bytes == 2 ? SampleType::uint16
                                             : SampleType::uint32,
                           0, range.settings.region.rows(), range.settings.region.cols()};
  if (io::frames::marks_single_samples(*range.file, range.settings)) layout.least_padding = 1;
  Index const batch = std::clamp<Index>(range.end - range.begin, 1, pass.batch_frames);
  // Pinned memory is slow to get, so a short range has few readers.
  auto const readers = static_cast<int>(
      std::clamp<Index>((range.end - range.begin) / batch / 8, 2, thresher::engine::default_readers(engine.exec())));
  KernelTimer<Exec> kernel_timer(engine.exec(), pass.timings);
  detail::ClusterStream<Exec> frames(engine, batch, pass.payload,
                                     {pass.readers > 0 ? pass.readers : readers, pass.timings});
  FrameCounts counts;
  Index next = range.begin;
  auto const source = [&]() -> std::unique_ptr<detail::FramePiece> {
    Index const count = std::min(batch, range.end - next);
    if (count == 0) return nullptr;
    return std::make_unique<FilePiece>(range, std::exchange(next, next + count), count, sink, counts);
  };
  frames.run(layout, !sink, source, pass.progress);
  kernel_timer.finish();
  return counts;
}

}  // namespace

Searched take_darks(Pass const& pass, FrameRange const& darks) {
  return engine::on({pass.backend}, [&](auto const& exec) {
    detail::ClusterEngine engine(exec, pass.finder);
    FrameCounts counts = stream(engine, pass, darks, {});
    counts.searched -= engine.blank_darks();
    counts.zero += engine.blank_darks();
    return Searched{counts, counts.searched < pass.finder.pedestal_frames ? Pedestal{} : engine.pedestal()};
  });
}

Searched search_frames(Pass const& pass, Pedestal const& start, FrameRange const& frames, ClusterSink const& sink) {
  return engine::on({pass.backend}, [&](auto const& exec) {
    detail::ClusterEngine engine(exec, pass.finder);
    engine.restore(start);
    FrameCounts const counts = stream(engine, pass, frames, sink);
    return Searched{counts, engine.pedestal(), engine.hit_map(), engine.frames_since_quiet(), engine.spectrum()};
  });
}

}  // namespace thresher::jobs
