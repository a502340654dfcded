// This file makes the pedestal from darks, and passes frames from the tracker to a collector.

#include "clusters/blank_darks.hpp"
#include "clusters/collector.hpp"
#include "clusters/fetch_map.hpp"
#include "clusters/joined_clusters.hpp"
#include "clusters/sample_type.hpp"
#include "clusters/settings.hpp"
#include "clusters/tracker.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/jagged/histogram.hpp>

#include <cmath>

namespace thresher {
namespace {

using detail::DarkContent;
using detail::PayloadType;
using detail::RawFrames;
using detail::sample_type_of;
using detail::SampleType;

PayloadType payload_type_of(std::optional<NumberType> type) {
  if (!type) return PayloadType::none;
  if (type == NumberType::of<std::int16_t>()) return PayloadType::int16;
  if (type == NumberType::of<std::int32_t>()) return PayloadType::int32;
  require(type == NumberType::of<float>(), "clusters: the payload is ", type->name(),
          ", but must be int32, int16 or float32");
  return PayloadType::float32;
}

jagged::Bins edges_of(SpectrumBins const& bins) { return jagged::Bins::equal(bins.bins, bins.low, bins.high); }

template <class Exec>
jagged::Histogram<Exec> empty_spectrum(Exec const& exec, SpectrumBins const& bins) {
  return {exec, {{edges_of(bins)}}, "thresher::clusters::spectrum"};
}

}  // namespace

/// Holds all that a finder knows, and decides which darks go into the pedestal.
template <class Exec>
struct ClusterFinder<Exec>::State {
  State(Exec const& instance, ClusterOptions checked, int launch_limit)
      : exec(instance),
        options(std::move(checked)),
        frames_per_launch(launch_limit),
        least_samples(options.pixel_map.empty() ? 0 : std::ranges::max(options.pixel_map) + 1),
        gain(to_device(exec, "thresher::clusters::gain", detail::payload_gain(options))),
        stages(to_device(exec, "thresher::clusters::stages", detail::switched_stages(options.gain_stages))),
        hits(allocate<Index>(exec, "thresher::clusters::hits", Index{options.rows} * options.cols)),
        last_quiet(allocate<Index>(exec, "thresher::clusters::last_quiet", length(hits))),
        spectrum(empty_spectrum(exec, options.spectrum)),
        absences(allocate<int>(exec, "thresher::clusters::absences", length(hits))) {
    start_afresh();
  }

  template <class Map>
  auto fetched(Map const& map) const {
    return detail::fetch_map(exec, map.data(), length(map));
  }

  void start_afresh() {
    detail::fill(exec, "thresher::clusters::clear", hits, 0);
    detail::fill(exec, "thresher::clusters::clear", last_quiet, 0);
    zeros_are_lost.reset();
    zero_darks = blank_darks = searched = 0;
    forget_darks();
  }

  void forget_darks() {
    fence(exec, "thresher::clusters::forget");
    tracker.reset();
    detail::fill(exec, "thresher::clusters::clear", absences, 0);
    summed_darks = 0;
  }

  void start_from(Pedestal pedestal, Precision precision) {
    Pedestal const start = detail::adapted(std::move(pedestal), options, precision);
    tracker = precision == Precision::float64
                  ? detail::make_tracker<double>(exec, options, start, stages, frames_per_launch)
                  : detail::make_tracker<float>(exec, options, start, stages, frames_per_launch);
  }

  RawFrames checked_frames(Array const& array, Padding padding) const {
    require(array.shape.size() == 3, "clusters: the frames have ", array.shape.size(),
            " axes, but must be [frame, row, column]");
    RawFrames const frames{array.data,     sample_type_of(array.type),           array.shape[0], array.shape[1],
                           array.shape[2], padding == Padding::stretches ? 8 : 1};
    if (options.pixel_map.empty()) {
      require(frames.count == 0 || (frames.rows == options.rows && frames.cols == options.cols),
              "clusters: the frames are ", frames.rows, " x ", frames.cols, ", but the finder is for ", options.rows,
              " x ", options.cols);
    }
    require(frames.count == 0 || frames.rows * frames.cols >= least_samples, "clusters: a frame has ",
            frames.rows * frames.cols, " samples, but the pixel map needs ", least_samples);
    require(options.gain_stages.gain.empty() || frames.type == SampleType::uint16,
            "clusters: gain stages need uint16 frames");
    return frames;
  }

  void require_pedestal() const {
    require(summed_darks == options.pedestal_frames, "clusters: there have been ", summed_darks,
            " darks, but pedestal_frames is ", options.pedestal_frames,
            blank_darks > 0 ? "; those that were lost or all 0 do not count" : "");
  }

  void add_darks(RawFrames const& darks) {
    auto const contents = detail::classify_darks(exec, darks);
    Index first = 0;  // of the darks that are fit to use, and not yet summed
    for (Index f = 0; f < darks.count; ++f) {
      if (!zeros_are_lost && contents[f] == DarkContent::zeros) ++zero_darks;
      if (!zeros_are_lost && contents[f] >= DarkContent::sparse) {
        zeros_are_lost = contents[f] == DarkContent::dense && searched == 0;
        if (*zeros_are_lost && zero_darks > 0) {
          blank_darks += zero_darks;
          forget_darks();
          first = f;
        }
      }
      if (contents[f] == DarkContent::nothing || (contents[f] == DarkContent::zeros && zeros_are_lost == true)) {
        sum_darks(darks.part(first, f - first));
        first = f + 1;
        ++blank_darks;
      }
    }
    sum_darks(darks.part(first, darks.count - first));
  }

  void sum_darks(RawFrames const& darks) {
    // The first darks are summed in double, as the origin of a float state is known only after them.
    if (!tracker) start_from(detail::empty_pedestal(options), Precision::float64);
    Index const initial = std::min(darks.count, options.pedestal_frames - summed_darks);
    tracker->add_darks(darks.part(0, initial), absences.data());
    summed_darks += initial;
    if (initial > 0 && summed_darks == options.pedestal_frames) {
      Pedestal pedestal = tracker->save();
      detail::make_up_for_absences(pedestal, fetched(absences));
      start_from(std::move(pedestal), options.state);
    }
    tracker->add_darks(darks.part(initial, darks.count - initial), nullptr);
  }

  detail::Collector<Exec>& collector_of(AnyClusterBatch<Exec> const& batch) const {
    require(batch.collector_->owner.data() == hits.data(), "clusters: the batch was made for another finder");
    return *batch.collector_;
  }

  Exec exec;
  ClusterOptions options;
  int frames_per_launch;
  Index least_samples;  // that the pixel map needs in a frame
  Vector<double, Exec> gain;
  Vector<double, Exec> stages;
  Vector<Index, Exec> hits;
  Vector<Index, Exec> last_quiet;
  jagged::Histogram<Exec> spectrum;
  std::unique_ptr<detail::Tracker<Exec>> tracker;  // or null, before the first darks
  Vector<int, Exec> absences;
  /// The first dark that is not all 0 shows whether those that are all 0 are lost ones.
  std::optional<bool> zeros_are_lost;
  Index zero_darks = 0;  // that were taken before it
  Index blank_darks = 0;
  Index summed_darks = 0;
  Index searched = 0;
};

template <class Exec>
AnyClusterBatch<Exec>::AnyClusterBatch(ClusterFinder<Exec> const& finder, Index frames,
                                       std::optional<NumberType> payload) {
  auto const& s = *finder.state_;
  collector_ = std::make_unique<detail::Collector<Exec>>(s.exec, s.options, s.gain, frames, payload_type_of(payload));
  collector_->owner = s.hits;
}

template <class Exec>
AnyClusterBatch<Exec>::AnyClusterBatch(AnyClusterBatch&&) noexcept = default;
template <class Exec>
AnyClusterBatch<Exec>& AnyClusterBatch<Exec>::operator=(AnyClusterBatch&&) noexcept = default;
template <class Exec>
AnyClusterBatch<Exec>::~AnyClusterBatch() = default;

template <class Exec>
Index AnyClusterBatch<Exec>::capacity() const {
  return collector_->capacity();
}

template <class Exec>
ClusterFinder<Exec>::ClusterFinder(Exec const& exec, ClusterOptions const& options, detail::LaunchLimit limit) {
  options.check();
  state_ = std::make_unique<State>(exec, detail::copy_of(options), std::max(limit.frames, 1));
}

template <class Exec>
ClusterFinder<Exec>::ClusterFinder(ClusterFinder&&) noexcept = default;
template <class Exec>
ClusterFinder<Exec>& ClusterFinder<Exec>::operator=(ClusterFinder&&) noexcept = default;
template <class Exec>
ClusterFinder<Exec>::~ClusterFinder() = default;

template <class Exec>
ClusterOptions const& ClusterFinder<Exec>::options() const {
  return state_->options;
}

template <class Exec>
Index ClusterFinder<Exec>::usual_batch() const {
  constexpr int whole_launches = detail::tuned<Exec>(96, 24);
  Index const frames = std::clamp<Index>(detail::tuned<Exec>(48 << 20, 4 << 20) / length(state_->hits), 8, 4096);
  return frames < whole_launches ? frames : frames / whole_launches * whole_launches;
}

template <class Exec>
void ClusterFinder<Exec>::add_darks(Array const& darks, Padding padding) {
  state_->add_darks(state_->checked_frames(darks, padding));
}

template <class Exec>
Index ClusterFinder<Exec>::blank_darks() const {
  return state_->blank_darks;
}

template <class Exec>
void ClusterFinder<Exec>::submit(Array const& frames, AnyClusterBatch<Exec>& batch, Padding padding) {
  State& s = *state_;
  auto& collector = s.collector_of(batch);
  s.require_pedestal();
  RawFrames const raw = s.checked_frames(frames, padding);
  detail::TrackOutput output = collector.begin(raw.count);
  output.hits = s.hits.data();
  output.last_quiet = s.last_quiet.data();
  output.frames_before = s.searched;
  s.tracker->track(raw, output);
  collector.gather();
  s.searched += raw.count;
}

template <class Exec>
ClusterArrays ClusterFinder<Exec>::collect(AnyClusterBatch<Exec>& batch) {
  State& s = *state_;
  auto& collector = s.collector_of(batch);
  auto const found = collector.finish();
  s.spectrum.count(s.exec, Vector<double const, Exec>(found.sums));
  PayloadType const payload = collector.payload();
  NumberType const type = payload == PayloadType::float32 ? NumberType::of<float>()
                          : payload == PayloadType::int16 ? NumberType::of<std::int16_t>()
                                                          : NumberType::of<std::int32_t>();
  Index const count = length(found.x);
  return {{found.offsets.data(), NumberType::of<Index>(), {length(found.offsets)}},
          {found.x.data(), NumberType::of<std::uint16_t>(), {count}},
          {found.y.data(), NumberType::of<std::uint16_t>(), {count}},
          {found.data.data(), type, {payload == PayloadType::none ? 0 : count, s.options.size, s.options.size}}};
}

template <class Exec>
template <class Payload>
Clusters<Exec, Payload> ClusterFinder<Exec>::find_joined(Array const& frames, AnyClusterBatch<Exec>& batch) {
  RawFrames const all = state_->checked_frames(frames, Padding::stretches);
  detail::JoinedClusters<Exec, Payload> joined(state_->exec, options().size, all.count, frames.bytes());
  for (Index first = 0; first == 0 || first < all.count; first += batch.capacity()) {
    RawFrames const part = all.part(first, std::min(batch.capacity(), all.count - first));
    submit({const_cast<void*>(part.data), frames.type, {part.count, part.rows, part.cols}}, batch);
    joined.append(collect(batch));
  }
  return joined.finish();
}

template <class Exec>
Pedestal ClusterFinder<Exec>::pedestal() const {
  state_->require_pedestal();
  return state_->tracker->save();
}

template <class Exec>
void ClusterFinder<Exec>::restore(Pedestal const& pedestal) {
  state_->start_from(detail::copy_of(pedestal), options().state);
  state_->summed_darks = options().pedestal_frames;
  state_->zeros_are_lost = pedestal.is_far_from_zero();
}

template <class Exec>
void ClusterFinder<Exec>::reset() {
  state_->start_afresh();
  state_->spectrum = empty_spectrum(state_->exec, options().spectrum);
}

template <class Exec>
Spectrum ClusterFinder<Exec>::spectrum() const {
  auto const values = state_->spectrum.values(state_->exec);
  Spectrum result{
      edges_of(options().spectrum).edges(), {}, values.underflow.entries, values.overflow.entries + values.nan.entries};
  for (jagged::Bin const& bin : values.bins) result.counts.push_back(bin.entries);
  return result;
}

template <class Exec>
std::vector<Index> ClusterFinder<Exec>::hit_map() const {
  return state_->fetched(state_->hits);
}

template <class Exec>
std::vector<Index> ClusterFinder<Exec>::frames_since_quiet() const {
  auto frames = state_->fetched(state_->last_quiet);
  if (state_->searched == 0) return frames;
  auto const sums = state_->tracker->sums();
  for (std::size_t p = 0; p < frames.size(); ++p) frames[p] = std::isnan(sums[p]) ? 0 : state_->searched - frames[p];
  return frames;
}

#define THRESHER_INSTANTIATE_FIND(Exec, Payload) \
  template Clusters<Exec, Payload> ClusterFinder<Exec>::find_joined<Payload>(Array const&, AnyClusterBatch<Exec>&);
#define THRESHER_INSTANTIATE(Exec)              \
  template class AnyClusterBatch<Exec>;         \
  template class ClusterFinder<Exec>;           \
  THRESHER_INSTANTIATE_FIND(Exec, std::int16_t) \
  THRESHER_INSTANTIATE_FIND(Exec, std::int32_t) \
  THRESHER_INSTANTIATE_FIND(Exec, float)
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE
#undef THRESHER_INSTANTIATE_FIND

}  // namespace thresher
