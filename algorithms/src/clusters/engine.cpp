#include <thresher/clusters/detail/engine.hpp>
#include <thresher/clusters/detail/settings.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::detail {
namespace {

ClusterOptions checked(ClusterOptions options) {
  check_options(options);
  return options;
}

std::vector<Index> zeros(ClusterOptions const& options) {
  return std::vector<Index>(Index{options.rows} * options.cols);
}

}  // namespace

template <class Exec>
ClusterEngine<Exec>::ClusterEngine(Exec const& exec, ClusterOptions options)
    : exec_(exec),
      options_(checked(std::move(options))),
      least_samples_(options_.pixel_map.empty() ? 0 : std::ranges::max(options_.pixel_map) + 1),
      gain_(to_device(exec, "thresher::clusters::gain", payload_gain(options_))),
      hits_(to_device(exec, "thresher::clusters::hits", zeros(options_))),
      last_quiet_(to_device(exec, "thresher::clusters::last_quiet", zeros(options_))),
      spectrum_(exec, "thresher::clusters::spectrum",
                {options_.spectrum.bins, options_.spectrum.low, options_.spectrum.high}) {
  forget_darks();
}

template <class Exec>
ClusterEngine<Exec>::~ClusterEngine() = default;

template <class Exec>
void ClusterEngine<Exec>::forget_darks() {
  // The first darks are summed in double, as the origin of a float state is known only after them.
  start_from(empty_pedestal(options_), Precision::float64);
  absences_ = to_device(exec_, "thresher::clusters::absences", std::vector<int>(hits_.size()));
  darks_ = 0;
}

template <class Exec>
void ClusterEngine<Exec>::start_from(Pedestal const& pedestal, Precision precision) {
  Pedestal const start = adapted(pedestal, options_, precision);
  tracker_ = precision == Precision::float64 ? make_tracker<double>(exec_, options_, start)
                                             : make_tracker<float>(exec_, options_, start);
}

template <class Exec>
Index ClusterEngine<Exec>::usual_batch() const {
  constexpr int whole_launches = tuned<Exec>(96, 8);
  Index const frames = std::clamp<Index>(tuned<Exec>(48 << 20, 3 << 20) / length(hits_), 8, 4096);
  return frames < whole_launches ? frames : frames / whole_launches * whole_launches;
}

template <class Exec>
void ClusterEngine<Exec>::check_frames(RawFrames const& frames) const {
  if (options_.pixel_map.empty()) {
    require(frames.count == 0 || (frames.rows == options_.rows && frames.cols == options_.cols),
            "clusters: the frames are ", frames.rows, " x ", frames.cols, ", but the finder is for ", options_.rows,
            " x ", options_.cols);
  }
  require(frames.count == 0 || frames.rows * frames.cols >= least_samples_, "clusters: a frame has ",
          frames.rows * frames.cols, " samples, but the pixel map needs ", least_samples_);
  require(options_.gain_stages.gain.empty() || frames.type == SampleType::uint16,
          "clusters: gain stages need uint16 frames");
}

template <class Exec>
void ClusterEngine<Exec>::require_pedestal() const {
  require(darks_ == options_.pedestal_frames, "clusters: there have been ", darks_, " darks, but pedestal_frames is ",
          options_.pedestal_frames, blank_darks_ > 0 ? "; those that were lost or all 0 do not count" : "");
}

template <class Exec>
void ClusterEngine<Exec>::add_darks(RawFrames const& darks) {
  check_frames(darks);
  auto const contents = classify_darks(exec_, darks);
  Index first = 0;  // of the darks that are fit to use, and not yet summed
  for (Index f = 0; f < darks.count; ++f) {
    if (!zeros_are_lost_ && contents[f] == DarkContent::zeros) ++zero_darks_;
    if (!zeros_are_lost_ && contents[f] >= DarkContent::sparse) {
      zeros_are_lost_ = contents[f] == DarkContent::dense && frames_ == 0;
      if (*zeros_are_lost_ && zero_darks_ > 0) {
        blank_darks_ += zero_darks_;
        forget_darks();
        first = f;
      }
    }
    if (contents[f] == DarkContent::nothing || (contents[f] == DarkContent::zeros && zeros_are_lost_ == true)) {
      sum_darks(darks.part(first, f - first));
      first = f + 1;
      ++blank_darks_;
    }
  }
  sum_darks(darks.part(first, darks.count - first));
}

template <class Exec>
void ClusterEngine<Exec>::sum_darks(RawFrames const& darks) {
  Index const initial = std::min(darks.count, options_.pedestal_frames - darks_);
  tracker_->add_darks(darks.part(0, initial), absences_.data());
  darks_ += initial;
  if (initial > 0 && darks_ == options_.pedestal_frames) {
    Pedestal pedestal = tracker_->save();
    make_up_for_absences(pedestal, to_host(exec_, absences_));
    start_from(pedestal, options_.state);
  }
  tracker_->add_darks(darks.part(initial, darks.count - initial), nullptr);
}

template <class Exec>
std::unique_ptr<Collector<Exec>> ClusterEngine<Exec>::make_collector(Index frames, PayloadType payload) const {
  auto collector = std::make_unique<Collector<Exec>>(exec_, options_, gain_, frames, payload);
  collector->owner = hits_;
  return collector;
}

template <class Exec>
void ClusterEngine<Exec>::submit(RawFrames const& frames, Collector<Exec>& collector) {
  require(collector.owner.data() == hits_.data(), "clusters: the batch was made for another finder");
  require_pedestal();
  check_frames(frames);
  auto const planes = collector.begin(frames.count);
  tracker_->track(frames, {planes.values, planes.lists, planes.centres, planes.words_per_frame, hits_.data(),
                           last_quiet_.data(), frames_});
  collector.gather();
  frames_ += frames.count;
}

template <class Exec>
RawClusters<Exec> ClusterEngine<Exec>::collect(Collector<Exec>& collector) {
  require(collector.owner.data() == hits_.data(), "clusters: the batch was made for another finder");
  auto found = collector.finish();
  spectrum_.fill(exec_, Vector<double const, Exec>(found.sums));
  return found;
}

template <class Exec>
Pedestal ClusterEngine<Exec>::pedestal() const {
  require_pedestal();
  return tracker_->save();
}

template <class Exec>
void ClusterEngine<Exec>::restore(Pedestal const& pedestal) {
  start_from(pedestal, options_.state);
  darks_ = options_.pedestal_frames;
  zeros_are_lost_ = is_far_from_zero(pedestal);
}

template <class Exec>
Spectrum ClusterEngine<Exec>::spectrum() const {
  auto counts = spectrum_.counts(exec_);
  return {std::move(counts.edges), std::move(counts.counts), counts.underflow, counts.overflow + counts.nan};
}

template <class Exec>
std::vector<Index> ClusterEngine<Exec>::hit_map() const {
  return to_host(exec_, hits_);
}

template <class Exec>
std::vector<Index> ClusterEngine<Exec>::frames_since_quiet() const {
  auto frames = to_host(exec_, last_quiet_);
  auto const sums = tracker_->save().sum;
  for (std::size_t p = 0; p < frames.size(); ++p) frames[p] = std::isnan(sums[p]) ? 0 : frames_ - frames[p];
  return frames;
}

#define THRESHER_INSTANTIATE(Exec) template class ClusterEngine<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
