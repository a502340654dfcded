#include "clock.hpp"
#include "clusters/part.hpp"
#include "clusters/resume.hpp"

#include <thresher/clusters/detail/settings.hpp>
#include <thresher/core/check.hpp>
#include <thresher/io/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::jobs {
namespace {

/// Of a stream of clusters, whatever its batches.
class Digest {
 public:
  void add(std::span<std::int64_t const> numbers, detail::HostClusters const& clusters) {
    std::size_t const bytes = clusters.x.empty() ? 0 : clusters.data.size() / clusters.x.size();
    for (std::size_t f = 0; f < numbers.size(); ++f) {
      std::int64_t const first = clusters.offsets[f];
      std::int64_t const count = clusters.offsets[f + 1] - first;
      mix(std::span(&count, 1));
      if (bytes == 0 || count == 0) continue;
      mix(clusters.x.subspan(first, count));
      mix(clusters.y.subspan(first, count));
      mix(clusters.data.subspan(first * bytes, count * bytes));
    }
  }

  bool operator==(Digest const&) const = default;

 private:
  template <class T>
  void mix(std::span<T> values) {
    std::string_view const bytes(reinterpret_cast<char const*>(values.data()), values.size_bytes());
    value_ = value_ * 0x9E3779B97F4A7C15 + std::hash<std::string_view>{}(bytes);
  }

  std::uint64_t value_ = 0;
};

double largest_difference(std::vector<double> const& a, std::vector<double> const& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    largest = std::isnan(a[i]) != std::isnan(b[i]) ? INFINITY : std::fmax(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

class ClusterRun {
 public:
  ClusterRun(ClustersOptions const& options, Callbacks const& callbacks)
      : options_(options), callbacks_(callbacks), clock_(options.execution), setup_(options) {}

  ClustersResult operator()() {
    Parts parts(options_.execution.ranks, options_.output, callbacks_);
    auto const output = parts.leads() ? ClusterOutput::open(options_, setup_) : part_output(parts, result_);
    clock_.opened();
    if (Range const own = parts.share({0, std::ssize(options_.inputs)}); own.size() > 0) search(own, *output);
    if (!parts.leads()) {
      output->commit();
      return result_;
    }
    take_parts(parts, *output, result_);
    clock_.finish(*output, callbacks_, result_);
    return result_;
  }

 private:
  void search(Range inputs, ClusterOutput& output) {
    bool const verifies = options_.execution.verify;
    to_read_ = setup_.frames_in(inputs) * (verifies ? 2 : 1);
    result_.notices = setup_.notices;
    Pedestal const start = starting_pedestal(false);
    if (inputs.begin > 0) result_ = {};  // The first rank reports on the darks.
    Pedestal second_start;
    if (verifies) clock_.verify([&] { second_start = starting_pedestal(true); });
    for (std::int64_t i = inputs.begin; i < inputs.end; ++i) {
      FrameRange const frames = setup_.input(i, start);
      Digest digest;
      Searched const searched =
          search_frames(pass_over(frames, false), start, frames, [&](auto numbers, auto const& clusters) {
            output.add(numbers, clusters);
            if (verifies) digest.add(numbers, clusters);
          });
      output.end_acquisition(searched, result_.acquisitions.emplace_back(sum_up(frames, searched)));
      if (verifies) clock_.verify([&] { verify(frames, second_start, searched, digest); });
    }
  }

  /// With `again`, as --verify makes it.
  Pass pass_over(FrameRange const& range, bool again) {
    constexpr std::int64_t usual_bytes = 5 << 20;
    std::int64_t const usual = std::clamp<std::int64_t>(usual_bytes / range.file->frame_bytes(), 1, 1024);
    std::int64_t const batch = options_.batch_frames > 0 ? options_.batch_frames : usual;
    auto const progress = [this](std::int64_t frames) { callbacks_.report(done_ += frames, to_read_); };
    if (again)
      return {Backend::openmp,  setup_.finder, options_.payload, other_batch_size(batch),
              options_.readers, nullptr,       progress};
    result_.frame_bytes += (range.end - range.begin) * range.file->frame_bytes();
    return {options_.execution.backend, setup_.finder,    options_.payload, batch,
            options_.readers,           clock_.timings(), progress};
  }

  Pedestal starting_pedestal(bool again) {
    if (setup_.saved) return *setup_.saved;
    FrameRange darks = setup_.darks();
    require_darks(darks, {.searched = darks.end - darks.begin});
    Searched taken = take_darks(pass_over(darks, again), darks);
    if (taken.pedestal.sum.empty() && taken.counts.incomplete > 0 && options_.keep_incomplete) {
      darks.settings.keep_incomplete = true;
      to_read_ += darks.end - darks.begin;
      taken = take_darks(pass_over(darks, again), darks);
    }
    require_darks(darks, taken.counts);
    if (again) return std::move(taken.pedestal);
    note_skipped(darks, taken.counts);
    auto const lacking = std::ranges::count_if(taken.pedestal.sum, [](double sum) { return std::isnan(sum); }) -
                         std::ranges::count(setup_.finder.mask, 1);
    if (lacking > 0) {
      result_.notices.push_back(fmt::format(
          "{} pixels have no samples or switch their gain in the first darks, and count as masked", lacking));
    }
    if (std::ranges::none_of(taken.pedestal.squares, [](double squares) { return squares > 0; }) &&
        std::ranges::none_of(taken.pedestal.origin, [](double origin) { return origin != 0; })) {
      result_.notices.push_back(darks.file->where + ": every dark is all 0, so any positive sample is a signal");
    }
    return std::move(taken.pedestal);
  }

  void require_darks(FrameRange const& darks, FrameCounts const& counts) const {
    if (counts.searched >= setup_.finder.pedestal_frames) return;
    std::string const others =
        counts.incomplete == 0 || options_.keep_incomplete
            ? ""
            : fmt::format(". {} more lost packets, and --keep-incomplete uses what arrived of them", counts.incomplete);
    throw io::Error(
        darks.file->where,
        fmt::format("has {} darks that can be used, but --pedestal-frames is {}; take more, or lower that{}",
                    counts.searched, setup_.finder.pedestal_frames, others));
  }

  void note_skipped(FrameRange const& range, FrameCounts const& counts) {
    auto const note = [&](std::int64_t count, char const* why) {
      if (count > 0)
        result_.notices.push_back(fmt::format("{}: skipped {} frames that {}", range.file->where, count, why));
    };
    note(counts.unwritten, "were never written");
    note(counts.incomplete, "lost packets");
    note(counts.zero, "are all 0");
  }

  AcquisitionResult sum_up(FrameRange const& frames, Searched const& searched) {
    if (searched.counts.searched == 0 && frames.begin < frames.end) {
      throw io::Error(frames.file->where,
                      searched.counts.incomplete > 0
                          ? "every frame lost packets or lacks a module; --keep-incomplete searches what arrived"
                          : "every frame is all 0, or was never written");
    }
    note_skipped(frames, searched.counts);
    if (frames.begin == frames.end && options_.first_frame > 0) {
      result_.notices.push_back(fmt::format("{} has only {} frames", frames.file->where, frames.file->frames));
    }
    auto const stuck =
        std::ranges::count_if(searched.frames_since_quiet, [&](auto idle) { return idle >= options_.stuck_after; });
    Spectrum const& spectrum = searched.spectrum;
    return {searched.counts, stuck, {spectrum.edges, spectrum.counts, spectrum.underflow, spectrum.overflow}};
  }

  void verify(FrameRange const& frames, Pedestal const& start, Searched const& first, Digest const& digest) {
    Digest again;
    Searched const second = search_frames(pass_over(frames, true), start, frames,
                                          [&](auto numbers, auto const& clusters) { again.add(numbers, clusters); });
    double const difference = std::max(largest_difference(first.pedestal.mean(), second.pedestal.mean()),
                                       largest_difference(first.pedestal.noise(), second.pedestal.noise()));
    if (difference > 0 || again != digest || first.hit_map != second.hit_map ||
        first.spectrum.counts != second.spectrum.counts) {
      throw std::runtime_error(
          fmt::format("verification failed for {}: its {} clusters are not the {} on openmp, or the "
                      "pedestals differ (by {:g})",
                      frames.file->where, first.counts.clusters, second.counts.clusters, difference));
    }
    result_.largest_difference = std::max(result_.largest_difference.value_or(0), difference);
  }

  ClustersOptions const& options_;
  Callbacks const& callbacks_;
  JobClock clock_;
  ClusterSetup setup_;
  ClustersResult result_;
  std::int64_t done_ = 0;
  std::int64_t to_read_ = 0;
};

}  // namespace

void check_usage(ClustersOptions const& options) {
  require(!options.inputs.empty(), "there are no inputs");
  require(options.dark.empty() != options.pedestal.empty(), "give either --dark or --pedestal");
  require(options.maps.gain.empty() || options.maps.gain_stages.empty(), "give either --gain or --gain-stages");
  require(options.first_frame >= 0 && options.max_frames >= 0 && options.max_darks >= 0,
          "a range of frames is negative");
  require(options.batch_frames >= 0 && options.batch_frames <= ClustersOptions::max_batch_frames, "batch_frames is ",
          options.batch_frames);
  require(options.readers >= 0 && options.readers <= ClustersOptions::max_readers, "readers is ", options.readers);
  SpectrumBins const& spectrum = options.finder.spectrum;
  detail::Axis{spectrum.bins, spectrum.low, spectrum.high}.edges();
  if (!ClusterOutput::is_clust(options.output.path)) return;
  require(options.inputs.size() == 1, "a .clust file holds one acquisition; write HDF5 for several");
  require(options.payload == detail::PayloadType::int32,
          "a .clust file holds int32 payloads; write HDF5 for others, or for none");
}

ClustersResult run_clusters(ClustersOptions const& options, Callbacks const& callbacks) {
  check_usage(options);
  ClustersOptions whole = options;
  if (!whole.pedestal.empty()) take_over_options(whole);
  if (whole.maps.has_gain() && !whole.given.contains("range")) whole.finder.spectrum.high = 100;
  return ClusterRun(whole, callbacks)();
}

}  // namespace thresher::jobs
