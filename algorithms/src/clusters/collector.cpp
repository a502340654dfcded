#include "clusters/collector.hpp"
#include "clusters/gather_kernels.hpp"

#include <thresher/core/detail/scan.hpp>
#include <thresher/core/queue.hpp>

#include <stdexcept>
#include <utility>

namespace thresher::detail {

template <class Exec>
struct Collector<Exec>::State {
  State(Exec const& instance, ClusterOptions const& options, Vector<double, Exec> gains, Index most, PayloadType type)
      : exec(instance),
        rows(options.rows),
        cols(options.cols),
        size(options.size),
        is_double(options.state == Precision::float64),
        payload(type),
        max_frames(most),
        segments_per_frame(divide_up(Index{rows} * cols, segment_pixels)),
        gain(std::move(gains)),
        values(allocate<float>(exec, "thresher::clusters::values",
                               most * rows * cols * tuned<Exec>(is_double ? 2 : 1, 0))),
        centres(
            allocate<std::uint32_t>(exec, "thresher::clusters::centres", most * segments_per_frame * segment_words)),
        counts(allocate<std::int32_t>(exec, "thresher::clusters::counts", most * segments_per_frame)),
        positions(allocate<Index>(exec, "thresher::clusters::positions", most * segments_per_frame + 1)),
        chain(exec, "thresher::clusters::chain", most * segments_per_frame),
        outcome(allocate_pinned<Index, Exec>("thresher::clusters::outcome", sizeof(GatherOutcome) / sizeof(Index))) {
    result.offsets = allocate<Index>(exec, "thresher::clusters::offsets", most + 1);
    // Photons that lie closer than this pile up.
    reserve(most * rows * cols / (size * size + 32));
  }

  Index payload_bytes() const { return size * size * bytes_in(payload); }
  GatherOutcome& reported() const { return *reinterpret_cast<GatherOutcome*>(outcome.data()); }

  void reserve(Index clusters) {
    result = {result.offsets, {}, {}, {}};
    result.x = allocate<std::uint16_t>(exec, "thresher::clusters::x", clusters);
    result.y = allocate<std::uint16_t>(exec, "thresher::clusters::y", clusters);
    result.data = allocate<char>(exec, "thresher::clusters::data", clusters * payload_bytes());
    result.sums = allocate<double>(exec, "thresher::clusters::sums", clusters);
  }

  void count() {
    using Kernel = CountCentresKernel<Exec>;
    Index const segments = frames * segments_per_frame;
    launch_teams(exec, "thresher::clusters::count", divide_up(segments, Kernel::TeamType::warps),
                 Kernel{centres.data(), segments, counts.data()});
    exclusive_scan(exec, "thresher::clusters::scan", chain, slice(counts, 0, segments),
                   slice(positions, 0, segments + 1));
  }

  void copy_windows() {
    reported() = {};
    GatherLaunch const launch{.values = values.data(),
                              .lists = &lists,
                              .centres = centres.data(),
                              .positions = positions.data(),
                              .gain = gain.size() > 0 ? gain.data() : nullptr,
                              .rows = rows,
                              .cols = cols,
                              .segments_per_frame = static_cast<int>(segments_per_frame),
                              .frames = frames,
                              .capacity = length(result.sums),
                              .payload = payload,
                              .offsets = result.offsets.data(),
                              .x = result.x.data(),
                              .y = result.y.data(),
                              .data = result.data.data(),
                              .sums = result.sums.data(),
                              .outcome = &reported()};
    with_window_size(size, [&](auto window) {
      auto const enqueue = [&](auto const& kernel) {
        launch_teams(exec, "thresher::clusters::gather", frames * segments_per_frame + 1, kernel);
      };
      constexpr int k = decltype(window)::value;
      is_double ? enqueue(GatherKernel<Exec, double, k>{launch}) : enqueue(GatherKernel<Exec, float, k>{launch});
    });
    done.record(exec);
  }

  Exec exec;
  int rows;
  int cols;
  int size;
  bool is_double;
  PayloadType payload;
  Index max_frames;
  Index segments_per_frame;
  Vector<double, Exec> gain;
  Vector<float, Exec> values;
  WindowLists lists;
  Vector<std::uint32_t, Exec> centres;
  Vector<std::int32_t, Exec> counts;
  Vector<Index, Exec> positions;
  ChainStorage<Exec> chain;
  PinnedVector<Index, Exec> outcome;
  RawClusters<Exec> result;
  Marker<Exec> done;
  Index frames = 0;
  bool in_flight = false;
};

template <class Exec>
Collector<Exec>::Collector(Exec const& exec, ClusterOptions const& options, Vector<double, Exec> gain, Index frames,
                           PayloadType payload) {
  constexpr Index max_pixels = Index{1} << 40;
  require(frames >= 1 && frames <= max_pixels / (Index{options.rows} * options.cols + segment_pixels),
          "clusters: a batch cannot hold ", frames, " frames");
  state_ = std::make_unique<State>(exec, options, std::move(gain), frames, payload);
}

template <class Exec>
Collector<Exec>::~Collector() = default;

template <class Exec>
Index Collector<Exec>::capacity() const {
  return state_->max_frames;
}

template <class Exec>
PayloadType Collector<Exec>::payload() const {
  return state_->payload;
}

template <class Exec>
auto Collector<Exec>::begin(Index frames) -> Planes {
  State& s = *state_;
  require(frames <= s.max_frames, "clusters: ", frames, " frames, but the batch was made for ", s.max_frames);
  if (s.in_flight) throw std::logic_error("clusters: a batch must be collected before it is submitted again");
  s.frames = frames;
  Index const words = s.segments_per_frame * segment_words;
  fill(s.exec, "thresher::clusters::clear", slice(s.centres, 0, frames * words), 0);
  return {s.values.data(), &s.lists, s.centres.data(), words};
}

template <class Exec>
void Collector<Exec>::gather() {
  state_->lists.check();
  state_->count();
  state_->copy_windows();
  state_->in_flight = true;
}

template <class Exec>
RawClusters<Exec> Collector<Exec>::finish() {
  State& s = *state_;
  if (!std::exchange(s.in_flight, false)) throw std::logic_error("clusters: collect comes after submit");
  s.done.wait();
  Index const count = s.reported().clusters;
  if (count > length(s.result.sums)) {
    fence(s.exec, "thresher::clusters::grow");  // The spectrum may still be reading the last batch's sums.
    s.reserve(count + count / 4);
    s.copy_windows();
    s.done.wait();
  }
  if (s.reported().overflowed != 0) {
    throw std::overflow_error(message("clusters: a value does not fit the int", 8 * bytes_in(s.payload),
                                      " payload; choose a wider one, or float"));
  }
  return {slice(s.result.offsets, 0, s.frames + 1), slice(s.result.x, 0, count), slice(s.result.y, 0, count),
          slice(s.result.data, 0, count * s.payload_bytes()), slice(s.result.sums, 0, count)};
}

#define THRESHER_INSTANTIATE(Exec) template class Collector<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
