#include "device.hpp"
#include "kernels/finder.hpp"

#include <thresher/clusters/detail/stream.hpp>
#include <thresher/core/detail/intrinsics.hpp>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

namespace thresher::python {
using namespace engine;
namespace {

using detail::RawFrames;
using detail::SampleType;

RawFrames frames_of(Array const& array) {
  require(
      array.shape.size() == 3 &&
          (static_cast<int>(array.type.bytes) == 4
               ? "iufc"[static_cast<int>(array.type.kind)] == 'f' || "iufc"[static_cast<int>(array.type.kind)] == 'u'
               : static_cast<int>(array.type.bytes) == 2 && "iufc"[static_cast<int>(array.type.kind)] == 'u'),
      "clusters: the frames must be a stack of uint16, uint32 or float32");
  SampleType const whole = static_cast<int>(array.type.bytes) == 2 ? SampleType::uint16 : SampleType::uint32;
  return {array.data, "iufc"[static_cast<int>(array.type.kind)] == 'f' ? SampleType::float32 : whole, array.shape[0],
          array.shape[1], array.shape[2]};
}

/// Unlike a vector, it grows by remapping its pages.
class GrowingBytes {
 public:
  template <class T>
  void append(std::span<T const> values) {
    if (values.empty()) return;
    if (size_ + values.size_bytes() > capacity_) resize(2 * (size_ + values.size_bytes()));
    std::memcpy(data_.get() + size_, values.data(), values.size_bytes());
    size_ += values.size_bytes();
  }

  Array release() {
    resize(size_ + 1);
    return {data_.get(), {}, {static_cast<Index>(size_)}, std::move(data_)};
  }

 private:
  struct Free {
    void operator()(char* data) const { std::free(data); }
  };

  void resize(std::size_t capacity) {
    auto* const moved = static_cast<char*>(std::realloc(data_.get(), capacity));
    if (moved == nullptr) throw std::bad_alloc();
    std::ignore = data_.release();
    data_.reset(moved);
    capacity_ = capacity;
  }

  std::unique_ptr<char, Free> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

struct Gathered {
  Index clusters = 0;
  std::array<GrowingBytes, 4> arrays;
};

class StackPiece : public detail::FramePiece {
 public:
  StackPiece(RawFrames const& frames, bool in_reach, Gathered& all) : frames_(frames), in_reach_(in_reach), all_(all) {}

  Index frames() const override { return frames_.count; }
  std::byte const* pinned() const override { return in_reach_ ? static_cast<std::byte const*>(frames_.data) : nullptr; }

  Index read(std::span<std::byte> out) override {
    std::memcpy(out.data(), frames_.data, out.size());
    return frames_.count;
  }

  void take(detail::HostClusters const& found) override {
    if (found.offsets.empty()) return;
    std::vector<Index> offsets(found.offsets.begin() + 1, found.offsets.end());
    for (Index& offset : offsets) offset += all_.clusters;
    all_.clusters += found.offsets.back();
    all_.arrays[0].append<Index>(offsets);
    all_.arrays[1].append(found.x);
    all_.arrays[2].append(found.y);
    all_.arrays[3].append(found.data);
  }

 private:
  RawFrames frames_;
  bool in_reach_;
  Gathered& all_;
};

/// One launch costs less than four copies do. It takes an item for each offset, and for each four bytes of data.
template <class Exec>
struct CopyClusters {
  detail::RawClusters<Exec> from;
  Index before;
  std::uintptr_t offsets, x, y, data;

  KOKKOS_FUNCTION void operator()(Index i) const {
    using detail::in_global;
    auto const at = static_cast<std::size_t>(i);
    if (at < from.offsets.size()) in_global<Index>(offsets)[i] = before + from.offsets(i);
    if (at < from.x.size()) {
      in_global<std::uint16_t>(x)[i] = from.x(i);
      in_global<std::uint16_t>(y)[i] = from.y(i);
    }
    auto const source = reinterpret_cast<std::uintptr_t>(from.data.data());
    std::size_t const words = from.data.size() / 4;
    if (at < words) in_global<std::uint32_t>(data)[i] = in_global<std::uint32_t>(source)[i];
    if (i == 0 && from.data.size() % 4 != 0)
      in_global<std::uint16_t>(data)[2 * words] = in_global<std::uint16_t>(source)[2 * words];
  }
};

template <class Exec>
class FinderOn : public Finder {
 public:
  FinderOn(Exec const& exec, ClusterOptions const& options, detail::PayloadType payload)
      : engine_(exec, options), payload_(payload) {}

  std::array<Array, 4> stream(Where const& /*where*/, Array const& array, bool are_darks) override {
    RawFrames const frames = frames_of(array);
    // As the command's, so that the pinned buffers stay small.
    Index const step = std::clamp<Index>((5 << 20) / std::max<Index>(frames.frame_bytes(), 1), 1, batch_frames());
    if (step > stream_frames_) stream_.reset();
    // One that has failed may hold batches that were never collected, so it is kept only after success.
    auto stream = std::move(stream_);
    if (!stream) {
      stream_frames_ = step;
      PipelineOptions const options{std::min(default_readers(engine_.exec()), 8)};
      stream = std::make_unique<detail::ClusterStream<Exec>>(engine_, step, payload_, options);
    }
    Gathered all;
    all.arrays[0].append(std::span<Index const>(&all.clusters, 1));
    Index next = 0;
    stream->run(frames, are_darks, [&]() -> std::unique_ptr<detail::FramePiece> {
      if (is_cancelled()) throw Cancelled();
      if (next == frames.count) return nullptr;
      Index const first = std::exchange(next, std::min(next + step, frames.count));
      return std::make_unique<StackPiece>(frames.part(first, next - first), !is_gpu<Exec>, all);
    });
    stream_ = std::move(stream);
    return {all.arrays[0].release(), all.arrays[1].release(), all.arrays[2].release(), all.arrays[3].release()};
  }

  void add_darks(Where const& where, Array const& darks) override {
    on(where, [&](auto const& /*exec*/) { engine_.add_darks(frames_of(darks)); });
  }

  Index search(Where const& where, Array const& array) override {
    RawFrames const frames = frames_of(array);
    return on(where, [&](auto const& /*exec*/) {
      found_ = {};
      if (frames.count > collector_frames_) collector_.reset();
      auto collector = std::move(collector_);
      if (!collector)
        collector = engine_.make_collector(collector_frames_ = std::max<Index>(frames.count, 1), payload_);
      engine_.submit(frames, *collector);
      found_ = engine_.collect(*collector);
      collector_ = std::move(collector);
      return length(found_.x);
    });
  }

  void fetch(Where const& where, Index before, std::array<std::uintptr_t, 4> const& to) override {
    Index const items = std::max(length(found_.offsets), length(found_.data) / 4);
    Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> const range(engine_.exec(), 0, items);
    CopyClusters<Exec> const copy{found_, before, to[0], to[1], to[2], to[3]};
    on(where, [&](auto const& /*exec*/) { Kokkos::parallel_for("thresher::python::fetch", range, copy); });
  }

  Index batch_frames() const override { return engine_.usual_batch(); }

  Pedestal pedestal(Where const& /*where*/) override { return engine_.pedestal(); }
  void restore(Where const& /*where*/, Pedestal const& pedestal) override { engine_.restore(pedestal); }
  Spectrum spectrum(Where const& /*where*/) override { return engine_.spectrum(); }
  std::vector<Index> hit_map(Where const& /*where*/) override { return engine_.hit_map(); }
  std::vector<Index> frames_since_quiet(Where const& /*where*/) override { return engine_.frames_since_quiet(); }

 private:
  detail::ClusterEngine<Exec> engine_;
  detail::PayloadType payload_;
  std::unique_ptr<detail::ClusterStream<Exec>> stream_;
  Index stream_frames_ = 0;
  std::unique_ptr<detail::Collector<Exec>> collector_;
  Index collector_frames_ = 0;
  detail::RawClusters<Exec> found_;
};

}  // namespace

std::shared_ptr<Finder> Finder::make(Where const& where, ClusterOptions const& options, detail::PayloadType payload) {
  return on(where, [&]<class Exec>(Exec const& exec) -> std::shared_ptr<Finder> {
    return keep(std::make_shared<FinderOn<Exec>>(exec, options, payload));
  });
}

}  // namespace thresher::python
