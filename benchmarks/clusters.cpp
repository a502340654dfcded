#include "frame_load.hpp"

#include <thresher/core/pipeline.hpp>

#include <cstring>

namespace thresher::benchmarks {
namespace {

constexpr auto int32_payload = NumberType::of<std::int32_t>();

ClusterOptions plain_finder(int size, int interval) { return {.size = size, .pedestal_interval = interval}; }

/// Goes from frames on the device to ordered int32 clusters, the spectrum and the hit map there, with two batches in
/// flight.
template <class Exec>
class OnDevice : public FrameLoad<Exec> {
 public:
  OnDevice(Settings const& settings, ClusterOptions const& options)
      : FrameLoad<Exec>(settings, options), uploaded_(this->frames.on_device()), batch_(this->finder->usual_batch()) {
    for (int i = 0; i < (is_gpu<Exec> ? 2 : 1); ++i) workspaces_.emplace_back(*this->finder, batch_, int32_payload);
  }

  double run() {
    Index const batches = (this->frames.count + batch_ - 1) / batch_;
    Index const lanes = std::ssize(workspaces_);
    this->clusters = 0;
    return this->seconds_for([&] {
      for (Index b = 0; b < batches + lanes; ++b) {
        auto& workspace = workspaces_[b % lanes];
        if (b >= lanes) this->clusters += this->finder->collect(workspace).x.size();
        if (b < batches) this->finder->submit(this->frames.part(uploaded_.data(), b * batch_, batch_), workspace);
      }
    });
  }

 private:
  Vector<char, Exec> uploaded_;
  Index batch_;
  std::vector<AnyClusterBatch<Exec>> workspaces_;
};

/// Holds the pipeline's options on one rung of the ladder.
struct Rung {
  Index batch_frames = 1;
  bool barriers = true;
  bool pinned = false;
  int frames_per_launch = 1;
  bool overlap = false;
  bool in_place = false;
  Precision state = Precision::float64;

  detail::Handicaps handicaps() const { return {.overlap = overlap, .barriers = barriers}; }
};

/// Each rung switches one more gain on.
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

/// Goes from frames on the host to int32 clusters on the host.
template <class Exec>
class HostToHost : public FrameLoad<Exec> {
 public:
  HostToHost(Settings const& settings, int size, Rung const& rung, bool keep)
      : FrameLoad<Exec>(settings, {.size = size, .state = rung.state}, {rung.frames_per_launch}),
        rung_(rung),
        keep_(keep),
        pipeline_({.readers = 1}, rung.handicaps()) {
    for (int lane = 0; lane < Pipeline<Exec>::lanes; ++lane)
      workspaces_.emplace_back(*this->finder, rung.batch_frames, int32_payload);
    OnDevice<Exec> plain(settings, plain_finder(size, 1));
    plain.run();
    expected_ = plain.clusters;
  }

  double run() {
    kept_.clear();
    this->clusters = 0;
    Index next = 0;
    double const seconds = this->seconds_for([&] {
      pipeline_.run(this->queue.exec(), [&]() -> std::unique_ptr<Batch<Exec>> {
        if (next >= this->frames.count) return nullptr;
        Index const first = std::exchange(next, next + rung_.batch_frames);
        return std::make_unique<Piece>(*this, this->frames.part(this->frames.bytes.data(), first, rung_.batch_frames));
      });
    });
    Index const allowed = rung_.state == Precision::float32 ? expected_ / 10'000 : 0;
    require(std::abs(this->clusters - expected_) <= allowed, this->clusters, " clusters instead of ", expected_);
    return seconds;
  }

 private:
  class Piece : public Batch<Exec> {
   public:
    Piece(HostToHost& owner, Array frames) : owner_(owner), frames_(std::move(frames)) {}

    std::size_t input_bytes() const override { return frames_.bytes(); }
    std::byte const* pinned_input() const override { return owner_.rung_.pinned ? frames_.values().data() : nullptr; }
    void read(std::span<std::byte> input) override { std::memcpy(input.data(), frames_.data, input.size()); }

    void submit(Exec const& /*exec*/, int lane, Bytes input) override {
      owner_.finder->submit(Array::borrowing(frames_.type, input, frames_.row_shape()), owner_.workspaces_[lane]);
    }

    std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
      auto const [offsets, x, y, data] = owner_.finder->collect(owner_.workspaces_[lane]);
      owner_.clusters += x.size();
      return {offsets.values(), x.values(), y.values(), data.values()};
    }

    void write(std::span<Bytes const> outputs) override {
      if (owner_.rung_.in_place && !owner_.keep_) return;
      if (!owner_.keep_) owner_.kept_.clear();
      for (Bytes const output : outputs) owner_.kept_.emplace_back(output.begin(), output.end());
    }

   private:
    HostToHost& owner_;
    Array frames_;
  };

  Rung rung_;
  bool keep_;
  Pipeline<Exec> pipeline_;
  std::vector<AnyClusterBatch<Exec>> workspaces_;
  std::vector<std::vector<std::byte>> kept_;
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
  });
}

}  // namespace thresher::benchmarks
