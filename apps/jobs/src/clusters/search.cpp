#include "clusters/pedestal_file.hpp"
#include "clusters/search.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

/// Names a sum that belongs to one input.
std::string sum_of_input(std::size_t input, std::string const& name) {
  return fmt::format("{} of input {}", name, input);
}

/// Does the work of `search_inputs`.
class ClusterSearch {
 public:
  ClusterSearch(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                Emit const& emit)
      : options_(options),
        setup_(setup),
        pass_(pass),
        emit_(emit),
        where_{pass.backend},
        to_read_(setup.frames_in(inputs)) {
    // Pinned memory is slow to get, so a short job has few readers.
    std::int64_t const useful_readers = to_read_ / batch_frames(setup.first_input()) / 8;
    finder_ = engine::get(where_.backend)
                  .frames()
                  .make_finder(where_, setup.finder, {options.payload, options.readers, useful_readers, pass.timings});
  }

  /// Every rank takes the darks, and only the first `reports` on them.
  Pedestal take_darks(bool reports) {
    FrameRange darks = setup_.darks();
    require_darks(darks, darks.size(), 0);
    Totals counts = add_darks(darks);
    if (counts.count("searched") < setup_.finder.pedestal_frames && counts.count("incomplete") > 0 &&
        options_.keep_incomplete) {
      darks.sieve.keep_incomplete = true;
      to_read_ += darks.size();
      finder_->reset(where_);
      std::int64_t const read_in_vain = counts.count("bytes");
      counts = add_darks(darks);
      counts.add({.sums{{"bytes", {read_in_vain}}}});
    }
    require_darks(darks, counts.count("searched"), counts.count("incomplete"));
    Pedestal pedestal = finder_->pedestal(where_);
    if (!reports) return pedestal;

    Totals totals{.sums{{"bytes", {counts.count("bytes")}}}, .notices = skipped(darks, counts)};
    auto const lacking = std::ranges::count_if(pedestal.sum, [](double sum) { return std::isnan(sum); }) -
                         std::ranges::count(setup_.finder.mask, 1);
    if (lacking > 0) {
      totals.notices.push_back(fmt::format(
          "{} pixels have no samples or switch their gain in the first darks, and count as masked", lacking));
    }
    if (std::ranges::none_of(pedestal.squares, [](double squares) { return squares > 0; }) &&
        std::ranges::none_of(pedestal.origin, [](double origin) { return origin != 0; })) {
      totals.notices.push_back(darks.source->where + ": every dark is all 0, so any positive sample is a signal");
    }
    emit_({.totals = totals});
    return pedestal;
  }

  void search(std::size_t input, Pedestal const& start) {
    FrameRange const frames = setup_.input(input, start);
    finder_->reset(where_);
    finder_->restore(where_, start);
    Totals counts;
    finder_->search(where_, feed_of(frames), [&](Result const& batch) {
      counts.add(batch.totals);
      if (options_.payload) emit_({batch.columns});
    });
    if (counts.count("searched") == 0 && frames.size() > 0) {
      throw io::Error(frames.source->where,
                      counts.count("incomplete") > 0
                          ? fmt::format("every frame lost packets or lacks a module; {} searches what arrived",
                                        io::option_name("keep_incomplete"))
                          : "every frame is all 0, or was never written");
    }
    sum_up(input, frames, std::move(counts));
  }

 private:
  std::int64_t batch_frames(FrameRange const& range) const {
    return pass_.batch_size(options_.batch_frames > 0 ? options_.batch_frames
                                                      : usual_batch(range.source->frame_bytes()));
  }

  engine::FrameFeed feed_of(FrameRange const& range) {
    // A CPU does better with liblz4 on the readers' threads. A check takes the other way than the run did.
    engine::FrameFeed feed = range.feed((options_.execution.backend == Backend::cuda) != pass_.is_check);
    feed.batch_frames = batch_frames(range);
    feed.progress = [this](std::int64_t count) { pass_.progress(done_ += count, to_read_); };
    return feed;
  }

  /// Counts as "searched" the darks that went into the pedestal.
  Totals add_darks(FrameRange const& darks) {
    Totals counts;
    finder_->add_darks(where_, feed_of(darks), [&](Result const& batch) { counts.add(batch.totals); });
    std::int64_t const blank = finder_->blank_darks();
    counts.add({.sums{{"searched", {-blank}}, {"zero", {blank}}, {"bytes", {darks.stored_bytes()}}}});
    return counts;
  }

  void require_darks(FrameRange const& darks, std::int64_t usable, std::int64_t incomplete) const {
    if (usable >= setup_.finder.pedestal_frames) return;
    std::string const others = incomplete == 0 || options_.keep_incomplete
                                   ? ""
                                   : fmt::format(". {} more lost packets, and {} uses what arrived of them", incomplete,
                                                 io::option_name("keep_incomplete"));
    throw io::Error(darks.source->where,
                    fmt::format("has {} darks that can be used, but {} is {}; take more, or lower that{}", usable,
                                io::option_name("pedestal_frames"), setup_.finder.pedestal_frames, others));
  }

  /// Returns a notice for each kind of frame that was skipped.
  static std::vector<std::string> skipped(FrameRange const& range, Totals const& counts) {
    std::vector<std::string> notices;
    for (auto const& [kind, why] :
         {std::pair{"unwritten", "were never written"}, {"incomplete", "lost packets"}, {"zero", "are all 0"}}) {
      if (std::int64_t const count = counts.count(kind); count > 0)
        notices.push_back(fmt::format("{}: skipped {} frames that {}", range.source->where, count, why));
    }
    return notices;
  }

  /// Emits all that the finder knows at the end of an input.
  void sum_up(std::size_t input, FrameRange const& frames, Totals counts) {
    Pedestal const pedestal = finder_->pedestal(where_);
    Result last{columns_of(pedestal), {.sums{{"bytes", {frames.stored_bytes()}}}, .notices = skipped(frames, counts)}};
    if (frames.size() == 0 && options_.first_frame > 0)
      last.totals.notices.push_back(fmt::format("{} has only {} frames", frames.source->where, frames.source->frames));

    auto since_quiet = finder_->frames_since_quiet(where_);
    Spectrum spectrum = finder_->spectrum(where_);
    counts.sums["stuck pixels"] = {
        std::ranges::count_if(since_quiet, [&](auto idle) { return idle >= options_.stuck_after; })};
    counts.sums["place"] = {pedestal.place};
    counts.sums["underflow"] = {spectrum.underflow};
    counts.sums["overflow"] = {spectrum.overflow};
    counts.sums["spectrum"] = std::move(spectrum.counts);
    for (auto& [name, values] : counts.sums) last.totals.sums[sum_of_input(input, name)] = std::move(values);
    last.columns["hitmap"] = Array::owning(finder_->hit_map(where_), {pedestal.cols});
    last.columns["frames_since_quiet"] = Array::owning(std::move(since_quiet), {pedestal.cols});
    emit_(last);
  }

  ClustersOptions const& options_;
  ClusterSetup const& setup_;
  Pass const& pass_;
  Emit const& emit_;
  engine::Where where_;
  std::int64_t to_read_;
  std::int64_t done_ = 0;
  std::shared_ptr<engine::Finder> finder_;
};

}  // namespace

void search_inputs(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                   Emit const& emit) {
  if (inputs.size() == 0) return;
  emit({.totals{.notices = setup.notices}});
  ClusterSearch search(options, setup, inputs, pass, emit);
  Pedestal const start = setup.saved ? *setup.saved : search.take_darks(inputs.begin == 0);
  for (std::int64_t input = inputs.begin; input < inputs.end; ++input) search.search(input, start);
}

AcquisitionResult acquisition_in(Totals const& totals, std::size_t input) {
  auto const count = [&](char const* name) { return totals.count(sum_of_input(input, name)); };
  auto const bin = [](std::int64_t entries) {
    return jagged::Bin{entries, static_cast<double>(entries), static_cast<double>(entries)};
  };
  AcquisitionResult result{count("searched"),
                           count("unwritten"),
                           count("incomplete"),
                           count("zero"),
                           count("clusters"),
                           count("stuck pixels"),
                           {{}, bin(count("underflow")), bin(count("overflow")), {}}};
  std::ranges::transform(totals.sums.at(sum_of_input(input, "spectrum")), std::back_inserter(result.spectrum.bins),
                         bin);
  return result;
}

std::int64_t pedestal_place_in(Totals const& totals, std::size_t input) {
  return totals.count(sum_of_input(input, "place"));
}

}  // namespace thresher::jobs
