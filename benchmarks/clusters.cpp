#include "frame_load.hpp"

#include <thresher/clusters/detail/stream.hpp>
#include <thresher/jobs/clusters/job.hpp>

#include <unistd.h>

#include <cstring>

namespace thresher::benchmarks {
namespace {

using detail::PayloadType;

ClusterOptions plain_finder(int size, int interval) { return {.size = size, .pedestal_interval = interval}; }

/// From frames on the device to ordered int32 clusters, the spectrum and the hit map there, with two batches in flight.
template <class Exec>
class OnDevice : public FrameLoad<Exec> {
 public:
  OnDevice(Settings const& settings, ClusterOptions const& options)
      : FrameLoad<Exec>(settings, options), uploaded_(this->frames.on_device()), batch_(this->engine->usual_batch()) {
    for (int i = 0; i < detail::tuned<Exec>(2, 1); ++i)
      collectors_.push_back(this->engine->make_collector(batch_, PayloadType::int32));
  }

  double run() {
    detail::RawFrames all = this->frames.raw;
    all.data = uploaded_.data();
    Index const batches = detail::divide_up(all.count, batch_);
    Index const lanes = std::ssize(collectors_);
    this->clusters = 0;
    return this->seconds_for([&] {
      for (Index b = 0; b < batches + lanes; ++b) {
        auto& collector = *collectors_[b % lanes];
        if (b >= lanes) this->clusters += length(this->engine->collect(collector).x);
        if (b < batches)
          this->engine->submit(all.part(b * batch_, std::min(batch_, all.count - b * batch_)), collector);
      }
    });
  }

 private:
  Vector<char, Exec> uploaded_;
  Index batch_;
  std::vector<std::unique_ptr<detail::Collector<Exec>>> collectors_;
};

/// The pipeline's options on one rung of the ladder.
struct Rung {
  Index batch_frames = 1;
  bool barriers = true;
  bool pinned = false;
  int frames_per_launch = 1;
  bool overlap = false;
  bool in_place = false;
  Precision state = Precision::float64;

  ClusterOptions finder(int size) const {
    return {.size = size, .state = state, .frames_per_launch = frames_per_launch};
  }
  PipelineOptions pipeline() const { return {.readers = 1, .overlap = overlap, .barriers = barriers}; }
};

/// Each switches one more gain on.
Rung rung(int number) {
  return {number >= 2 ? 32 : 1,
          number < 3,
          number >= 4,
          number >= 5 ? 32 : 1,
          number >= 6,
          number >= 7,
          number >= 8 ? Precision::float32 : Precision::float64};
}
constexpr int rungs = 8;
constexpr int usual_rung = 7;

/// From frames on the host to int32 clusters on the host.
template <class Exec>
class HostToHost : public FrameLoad<Exec> {
 public:
  HostToHost(Settings const& settings, int size, Rung const& rung, bool keep)
      : FrameLoad<Exec>(settings, rung.finder(size)),
        rung_(rung),
        keep_(keep),
        stream_(*this->engine, rung.batch_frames, PayloadType::int32, rung.pipeline()) {
    OnDevice<Exec> plain(settings, plain_finder(size, 1));
    plain.run();
    expected_ = plain.clusters;
  }

  double run() {
    kept_.clear();
    this->clusters = 0;
    Index next = 0;
    double const seconds = this->seconds_for([&] {
      stream_.run(this->frames.raw, false, [&]() -> std::unique_ptr<detail::FramePiece> {
        Index const count = std::min(rung_.batch_frames, this->frames.raw.count - next);
        if (count == 0) return nullptr;
        return std::make_unique<Piece>(*this, this->frames.raw.part(std::exchange(next, next + count), count));
      });
    });
    Index const allowed = rung_.state == Precision::float32 ? expected_ / 10'000 : 0;
    require(std::abs(this->clusters - expected_) <= allowed, this->clusters, " clusters instead of ", expected_);
    return seconds;
  }

 private:
  struct Copy {
    std::vector<Index> offsets;
    std::vector<std::uint16_t> x;
    std::vector<std::uint16_t> y;
    std::vector<std::byte> data;
  };

  class Piece : public detail::FramePiece {
   public:
    Piece(HostToHost& owner, detail::RawFrames const& frames) : owner_(owner), frames_(frames) {}

    Index frames() const override { return frames_.count; }
    std::byte const* pinned() const override {
      return owner_.rung_.pinned ? static_cast<std::byte const*>(frames_.data) : nullptr;
    }

    Index read(std::span<std::byte> out) override {
      std::memcpy(out.data(), frames_.data, out.size());
      return frames_.count;
    }

    void take(detail::HostClusters const& found) override {
      owner_.clusters += std::ssize(found.x);
      if (owner_.rung_.in_place && !owner_.keep_) return;
      if (!owner_.keep_) owner_.kept_.clear();
      auto const copy = [](auto values) { return std::vector(values.begin(), values.end()); };
      owner_.kept_.push_back({copy(found.offsets), copy(found.x), copy(found.y), copy(found.data)});
    }

   private:
    HostToHost& owner_;
    detail::RawFrames frames_;
  };

  Rung rung_;
  bool keep_;
  detail::ClusterStream<Exec> stream_;
  std::vector<Copy> kept_;
  Index expected_ = 0;
};

template <class State, class... Arguments>
Prepared prepared(Settings const& settings, Arguments const&... arguments) {
  auto const state = std::make_shared<State>(settings, arguments...);
  return {static_cast<double>(state->frames.bytes.size()), [=] { return state->run(); },
          [=] { return static_cast<double>(state->clusters); }};
}

template <class Exec>
Prepared upload_frames(Settings const& settings) {
  HostFrames<Exec> const frames(settings, false);
  auto const to = frames.on_device();
  return {static_cast<double>(to.size()),
          timed<Exec>([=](Exec const& exec) { Kokkos::deep_copy(exec, to, frames.bytes); })};
}

/// The whole job at 3 x 3, darks included, with its buffers made afresh and its output synced to disk.
Prepared from_file(Settings const& settings, PayloadType payload) {
  jobs::ClustersOptions const options{
      .inputs = {settings.frames_file},
      .dark = settings.darks_file.empty() ? settings.frames_file : settings.darks_file,
      .output = {std::filesystem::temp_directory_path() / message("thresher-benchmark-", ::getpid(), ".h5")},
      .execution = {jobs::Backend::cuda},
      .payload = payload};
  auto const file = io::frames::FrameFile::open({settings.frames_file, ""});
  auto const clusters = std::make_shared<Index>();
  auto const run = [=] {
    auto const result = jobs::run_clusters(options);
    std::filesystem::remove(options.output.path);
    *clusters = result.acquisitions.front().counts.clusters;
    return result.seconds;
  };
  return {static_cast<double>(file->frames * file->frame_bytes()), run, [=] { return static_cast<double>(*clusters); }};
}

/// The campaign gives each its own kind of file.
void add_file_steps(Steps& steps) {
  auto const add = [&](char const* work, PayloadType payload) {
    steps.push_back(
        {message("clusters_", work, "/cuda/thresher"), [=](Settings const& s) { return from_file(s, payload); }});
  };
  add("file_written", PayloadType::int32);
  for (char const* const work : {"file_spectrum", "raw_spectrum", "chunks_plain", "chunks_lz4"})
    add(work, PayloadType::none);
}

template <class Exec>
void add_size(Steps& steps, int size) {
  auto const add = [&](std::string const& work, auto const& prepare) {
    steps.push_back({step_name<Exec>(work), prepare});
  };
  std::string const window = message(size, 'x', size);
  auto const on_device = [size](int interval) {
    return [=](Settings const& s) { return prepared<OnDevice<Exec>>(s, plain_finder(size, interval)); };
  };
  auto const streamed = [size](int number, bool keep) {
    return [=](Settings const& s) { return prepared<HostToHost<Exec>>(s, size, rung(number), keep); };
  };
  add("clusters_" + window, on_device(1));
  if (size == 3) add("clusters_" + window + "_large", on_device(1));
  if (!is_gpu<Exec>) return;
  add("clusters_" + window + "_interval32", on_device(32));
  add("clusters_" + window + "_host", streamed(usual_rung, false));
  for (int number = 1; number <= rungs; ++number) {
    add(message("ladder_", window, "_discard_", number), streamed(number, false));
    add(message("ladder_", window, "_keep_", number), streamed(number, true));
  }
}

}  // namespace

void add_cluster_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    for (int const size : {3, 9}) add_size<Exec>(steps, size);
    if (!is_gpu<Exec>) return;
    steps.push_back({step_name<Exec>("clusters_upload", "ceiling"), upload_frames<Exec>});
    add_file_steps(steps);
  });
}

}  // namespace thresher::benchmarks
