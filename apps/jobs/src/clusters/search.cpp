#include "clusters/pedestal_file.hpp"
#include "clusters/search.hpp"
#include "clusters/sinks.hpp"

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

/// Returns a notice for each kind of frame that was skipped.
std::vector<std::string> skipped_frames(FrameRange const& range, Totals const& counts) {
  std::vector<std::string> notices;
  for (auto const& [kind, why] :
       {std::pair{"unwritten", "were never written"}, {"incomplete", "lost packets"}, {"zero", "are all 0"}}) {
    if (std::int64_t const count = counts.count(kind); count > 0)
      notices.push_back(fmt::format("{}: skipped {} frames that {}", range.source->where, count, why));
  }
  return notices;
}

jagged::Bin unweighted(std::int64_t entries) {
  return {entries, static_cast<double>(entries), static_cast<double>(entries)};
}

}  // namespace

ClusterSearch::ClusterSearch(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                             Emit const& emit, int rounds)
    : options_(options),
      setup_(setup),
      pass_(pass),
      emit_(emit),
      where_{pass.backend},
      to_read_(rounds * setup.frames_in(inputs)) {
  emit({.totals{.notices = setup.notices}});
  if (setup.has_darks()) to_read_ += setup.darks().size();
  // Each reader needs a buffer of its own, so a short job has few readers.
  std::int64_t const useful_readers = setup.stream ? 4 : to_read_ / batch_frames(setup.first_input()) / 8;
  finder_ = engine::get(where_.backend)
                .frames()
                .make_finder(where_, setup.finder, {options.payload, options.readers, useful_readers, pass.timings});
  // Every rank takes the darks, and only the first reports on them.
  if (setup.has_darks()) take_darks(inputs.begin == 0);
  if (setup.saved) start_ = *setup.saved;
  if (!setup.saved_reference.empty()) filter_about(setup.saved_reference);
}

void ClusterSearch::take_darks(bool reports) {
  FrameRange darks = setup_.darks();
  require_darks(darks, darks.size(), 0);
  Totals counts = add_darks(darks);
  auto const add_again = [&] {
    to_read_ += darks.size();
    finder_->reset(where_);
    std::int64_t const read_before = counts.count("bytes");
    counts = add_darks(darks);
    counts.add({.sums{{"bytes", {read_before}}}});
  };
  if (counts.count("searched") < setup_.finder.pedestal_frames && counts.count("incomplete") > 0 &&
      options_.keep_incomplete) {
    darks.sieve.keep_incomplete = true;
    add_again();
  }
  require_darks(darks, counts.count("searched"), counts.count("incomplete"));
  start_ = finder_->pedestal(where_);
  if (!options_.common_mode.empty()) {
    // The noise must be that without the common mode. A dark that never came would no longer be all 0 after the filter.
    filter_about(start_.mean());
    darks.sieve.skip_zeros = start_.is_far_from_zero();
    add_again();
    start_ = finder_->pedestal(where_);
  }
  if (!reports) return;

  Totals totals{.sums{{"bytes", {counts.count("bytes")}}}, .notices = skipped_frames(darks, counts)};
  auto const lacking = std::ranges::count_if(start_.sum, [](double sum) { return std::isnan(sum); }) -
                       std::ranges::count(setup_.finder.mask, 1);
  if (lacking > 0) {
    totals.notices.push_back(
        fmt::format("{} pixels have no samples or switch their gain in the first darks, and count as masked", lacking));
  }
  if (std::ranges::none_of(start_.squares, [](double squares) { return squares > 0; }) &&
      std::ranges::none_of(start_.origin, [](double origin) { return origin != 0; })) {
    totals.notices.push_back(darks.source->where + ": every dark is all 0, so any positive sample is a signal");
  }
  emit_({.totals = totals});
}

void ClusterSearch::filter_about(std::vector<double> mean) {
  reference_ = std::move(mean);
  filter_ = engine::get(where_.backend)
                .frames()
                .make_stage(where_, engine::CorrectionRecipe{setup_.correction(reference_), true});
}

Totals ClusterSearch::search(std::size_t input, Route const& route, Emit const& take) {
  FrameRange frames = setup_.input(input, start_);
  frames.end = frames.begin + std::min(frames.size(), route.most_frames);
  engine::FrameFeed feed = feed_of(frames);
  if (route.finds_clusters) {
    finder_->reset(where_);
    finder_->restore(where_, start_);
  } else {
    feed.filter = nullptr;
  }
  feed.stages = route.stages;
  feed.finds_clusters = route.finds_clusters;
  feed.progress = [&, before = done_, count_in = feed.progress](std::int64_t count) {
    count_in(count);
    show(route, done_ - before);
  };
  auto const& stream = setup_.stream;
  std::string fault;
  if (stream) {
    feed.await = [&](std::int64_t first, std::int64_t most) { return stream->await(first, most); };
    feed.end_early = [&](std::string const& cause) {
      fault = cause;
      stream->stop();
    };
  }
  Totals counts;
  finder_->search(where_, feed, [&](Result const& batch) {
    counts.add(batch.totals);
    take({batch.columns});
  });
  if (counts.count("searched") == 0 && !fault.empty()) throw std::runtime_error(fault);
  if (counts.count("searched") == 0 && frames.size() > 0) {
    throw io::Error(frames.source->where,
                    counts.count("incomplete") > 0
                        ? fmt::format("every frame lost packets or lacks a module; {} searches what arrived",
                                      io::option_name("keep_incomplete"))
                        : "every frame is all 0, or was never written");
  }
  counts.notices = skipped_frames(frames, counts);
  if (frames.size() == 0 && options_.first_frame > 0)
    counts.notices.push_back(fmt::format("{} has only {} frames", frames.source->where, frames.source->frames));
  if (stream) {
    frames.end = stream->received();
    counts.sums["missed"] = {stream->missed()};
    if (stream->missed() > 0)
      counts.notices.push_back(fmt::format("{}: missed {} frames", stream->where, stream->missed()));
    if (!fault.empty()) counts.notices.push_back(fault + ". That ended the acquisition");
    if (!stream->fault().empty()) counts.notices.push_back(stream->fault() + ", which ended the acquisition");
  }
  if (!live_fault_.empty() && input + 1 == options_.inputs.size())
    counts.notices.push_back(live_fault_ + ", so the run went on without it");
  counts.sums["bytes"] = {frames.stored_bytes()};
  return counts;
}

void ClusterSearch::show(Route const& route, std::int64_t frames) {
  if (options_.live.empty() || pass_.is_check || options_.execution.ranks.rank > 0) return;
  if (!live_fault_.empty() || (since_shown_ && since_shown_->seconds() < options_.live_every)) return;
  try {
    write_live_file(route, frames);
  } catch (io::Error const& error) {
    if (!since_shown_) throw;
    live_fault_ = error.what();
  }
  since_shown_.emplace();
}

void ClusterSearch::write_live_file(Route const& route, std::int64_t frames) {
  ResultFile file({options_.live, since_shown_ || options_.output.overwrite, options_.output.command_line},
                  name_of(where_.backend), setup_.files);
  io::hdf5::Writer& writer = file.writer();
  if (route.finds_clusters) {
    Spectrum const spectrum = finder_->spectrum(where_);
    file.histogram("spectrum", spectrum_of(options_),
                   histogram_of(spectrum.counts, spectrum.underflow, spectrum.overflow));
    writer.dataset("/hitmap", finder_->hit_map(where_), {setup_.finder.cols});
  }
  if (route.show) route.show(file);
  writer.integers_attribute("/", "roi", setup_.roi.edges());
  writer.attribute("/", "frames_read", frames);
  writer.attribute("/", "frames_missed", setup_.stream ? setup_.stream->missed() : 0);
  file.close();
  file.commit();
}

std::int64_t ClusterSearch::batch_frames(FrameRange const& range) const {
  return pass_.batch_size(options_.batch_frames > 0 ? options_.batch_frames : usual_batch(range.source->frame_bytes()));
}

engine::FrameFeed ClusterSearch::feed_of(FrameRange const& range) {
  // A CPU does better with liblz4 on the readers' threads. A check takes the other way than the run did.
  engine::FrameFeed feed = range.feed((options_.execution.backend == Backend::cuda) != pass_.is_check);
  feed.batch_frames = batch_frames(range);
  feed.filter = filter_.get();
  feed.progress = [this](std::int64_t count) {
    done_ += count;
    // The length of a stream is not known.
    setup_.stream ? pass_.progress(setup_.stream->received(), 0) : pass_.progress(std::min(done_, to_read_), to_read_);
  };
  return feed;
}

Totals ClusterSearch::add_darks(FrameRange const& darks) {
  Totals counts;
  finder_->add_darks(where_, feed_of(darks), [&](Result const& batch) { counts.add(batch.totals); });
  std::int64_t const blank = finder_->blank_darks();
  counts.add({.sums{{"searched", {-blank}}, {"zero", {blank}}, {"bytes", {darks.stored_bytes()}}}});
  return counts;
}

void ClusterSearch::require_darks(FrameRange const& darks, std::int64_t usable, std::int64_t incomplete) const {
  if (usable >= setup_.finder.pedestal_frames) return;
  std::string const others = incomplete == 0 || options_.keep_incomplete
                                 ? ""
                                 : fmt::format(". {} more lost packets, and {} uses what arrived of them", incomplete,
                                               io::option_name("keep_incomplete"));
  throw io::Error(darks.source->where,
                  fmt::format("has {} darks that can be used, but {} is {}; take more, or lower that{}", usable,
                              io::option_name("pedestal_frames"), setup_.finder.pedestal_frames, others));
}

void ClusterSearch::sum_up(std::size_t input, Totals counts) {
  Pedestal const pedestal = finder_->pedestal(where_);
  Result last{columns_of(pedestal), {.sums{{"bytes", {counts.count("bytes")}}}, .notices = counts.notices}};
  if (filter_) last.columns["pedestal/state/reference"] = Array::borrowing(reference_, {pedestal.cols});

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

void search_inputs(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                   Emit const& emit) {
  if (inputs.size() == 0) return;
  ClusterSearch search(options, setup, inputs, pass, emit);
  Emit const take = options.payload ? emit : [](Result const& /*batch*/) {};
  for (std::int64_t input = inputs.begin; input < inputs.end; ++input)
    search.sum_up(input, search.search(input, {}, take));
}

jagged::HistogramValues histogram_of(std::span<std::int64_t const> counts, std::int64_t underflow,
                                     std::int64_t overflow) {
  jagged::HistogramValues values{{}, unweighted(underflow), unweighted(overflow), {}};
  std::ranges::transform(counts, std::back_inserter(values.bins), unweighted);
  return values;
}

AcquisitionResult acquisition_in(Totals const& totals, std::size_t input) {
  auto const count = [&](char const* name) { return totals.count(sum_of_input(input, name)); };
  return {count("searched"),
          count("unwritten"),
          count("incomplete"),
          count("zero"),
          count("clusters"),
          count("stuck pixels"),
          histogram_of(totals.sums.at(sum_of_input(input, "spectrum")), count("underflow"), count("overflow")),
          count("missed")};
}

std::int64_t pedestal_place_in(Totals const& totals, std::size_t input) {
  return totals.count(sum_of_input(input, "place"));
}

}  // namespace thresher::jobs
