#include "clock.hpp"
#include "events/stream.hpp"
#include "events/verifier.hpp"
#include "parts.hpp"

#include <thresher/io/events/names.hpp>
#include <thresher/jobs/events/job.hpp>
#include <thresher/jobs/result_file.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::jobs {
namespace {

std::string group_of(std::size_t flavour) { return std::string("/") + flavour_names[flavour]; }

std::vector<std::string> notices_of(EventsOptions const& options, Survey const& survey) {
  std::vector<std::string> notices = survey.notices(options);
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (!survey.has(f)) {
      notices.push_back(fmt::format("the input has no {}s, so they are left out", flavour_names[f]));
    } else if (!survey.lacking[f].empty()) {
      notices.push_back(fmt::format("there are no {}s in {}, so none of those events has a pair of them",
                                    flavour_names[f], io::events::list_names(survey.lacking[f])));
    }
  }
  return notices;
}

void write_provenance(io::hdf5::Writer& writer, EventsOptions const& options, Survey const& survey) {
  survey.write_sources(writer, options);
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (!survey.has(f)) continue;
    writer.group(group_of(f));
    writer.attribute(group_of(f), "min_pt", options.cuts[f].min_pt);
    writer.attribute(group_of(f), "max_abs_eta", options.cuts[f].max_abs_eta);
    writer.attribute(group_of(f), "opposite_charge", std::int64_t{options.cuts[f].opposite_charge});
  }
}

Verification verify(EventsOptions options, Survey const& survey, std::filesystem::path const& file,
                    Streamed const& first, Callbacks const& callbacks) {
  options.execution.backend = Backend::openmp;
  options.batch_bytes = other_batch_size(options.batch_bytes);
  auto const root = io::hdf5::Node::open({file, ""});
  PerFlavour<std::optional<PairVerifier>> verifiers;
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (survey.has(f)) verifiers[f].emplace(root.child(flavour_names[f]), first.flavours[f].histogram);
  }
  auto const compare = [&](std::size_t f, auto events, auto masses) { verifiers[f].value().compare(events, masses); };
  Streamed const second = stream_events(options, survey, survey.range, compare, callbacks, nullptr);

  Verification all;
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (auto const& verifier = verifiers[f]) {
      Verification const one = verifier->finish(second.flavours[f].histogram);
      all = {std::max(all.largest_difference, one.largest_difference), all.changed_bins + one.changed_bins};
    }
  }
  return all;
}

/// Visits all that ranks add up.
void for_each_total(Streamed& streamed, std::function<void(std::int64_t&)> const& visit) {
  visit(streamed.column_bytes);
  for (auto& [pairs, histogram] : streamed.flavours) {
    for (std::int64_t* const total : {&pairs, &histogram.underflow, &histogram.overflow, &histogram.nan}) visit(*total);
    std::ranges::for_each(histogram.counts, visit);
  }
}

void send_part(EventsOptions const& options, Survey const& survey, Parts& parts, Callbacks const& callbacks) {
  auto const send = [&](std::size_t f, auto events, auto masses) { parts.send(f, events, masses); };
  Streamed streamed = stream_events(options, survey, parts.share(survey.range), send, callbacks, nullptr);
  std::vector<std::int64_t> totals;
  for_each_total(streamed, [&](std::int64_t total) { totals.push_back(total); });
  parts.finish(totals);
}

void take_parts(Parts& parts, PairSink const& sink, Streamed& streamed) {
  parts.merge(
      [&](Parts::Record pairs) {
        sink(Parts::value<std::size_t>(pairs[0]), Parts::values<std::int64_t>(pairs[1]),
             Parts::values<double>(pairs[2]));
      },
      [&](Parts::Record totals) {
        auto next = Parts::values<std::int64_t>(totals[0]).begin();
        for_each_total(streamed, [&](std::int64_t& total) { total += *next++; });
      });
}

}  // namespace

EventsResult run_events(EventsOptions const& options, Callbacks const& callbacks) {
  JobClock clock(options.execution);
  Survey const survey(options, open_leptons(options));
  Parts parts(options.execution.ranks, options.output, callbacks);
  if (!parts.leads()) {
    send_part(options, survey, parts, callbacks);
    return {};
  }
  ResultFile file(options.output, name_of(options.execution.backend), survey.files);
  write_provenance(file.writer(), options, survey);
  clock.opened();

  PairSink const append = [&](std::size_t f, std::span<std::int64_t const> events, std::span<double const> masses) {
    file.writer().append(group_of(f) + "/event", events);
    file.writer().append(group_of(f) + "/mass", masses);
  };
  Streamed streamed = stream_events(options, survey, parts.share(survey.range), append, callbacks, clock.timings());
  take_parts(parts, append, streamed);

  EventsResult result;
  result.events = survey.range.size();
  result.column_bytes = streamed.column_bytes;
  result.notices = notices_of(options, survey);
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (!survey.has(f)) continue;
    append(f, {}, {});
    file.histogram(std::string(flavour_names[f]) + "_mass", streamed.flavours[f].histogram);
    result.flavours[f] = streamed.flavours[f];
  }
  auto const& written = file.close();
  if (options.execution.verify)
    clock.verify([&] { result.verification = verify(options, survey, written, streamed, callbacks); });
  clock.finish(file, callbacks, result);
  return result;
}

}  // namespace thresher::jobs
