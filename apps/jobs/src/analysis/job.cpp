#include "analysis/inputs.hpp"
#include "analysis/tables.hpp"
#include "analysis/verifier.hpp"
#include "clock.hpp"
#include "parts.hpp"

#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

using namespace analysis;

void write_cut_flow(io::hdf5::Writer& writer, AnalysisResult const& result) {
  auto const column = [&](auto const& of) {
    std::vector<std::decay_t<decltype(of(result.cut_flow.front()))>> values(result.cut_flow.size());
    std::ranges::transform(result.cut_flow, values.begin(), of);
    return values;
  };
  writer.texts("/cutflow/name", column([](auto const& stage) { return stage.name; }));
  writer.dataset("/cutflow/events", column([](auto const& stage) { return stage.passed.entries; }));
  if (!result.is_weighted) return;
  writer.dataset("/cutflow/weights", column([](auto const& stage) { return stage.passed.weight; }));
  writer.dataset("/cutflow/variances", column([](auto const& stage) { return stage.passed.variance; }));
}

void write_results(ResultFile& file, Inputs const& inputs, Totals const& totals, AnalysisResult const& result) {
  io::hdf5::Writer& writer = file.writer();
  write_cut_flow(writer, result);
  for (auto const& [name, options, values] : result.histograms) file.histogram(name, options, values);
  if (inputs.compiled().adl_queries == 0) writer.texts("/analysis/text", std::array{inputs.text()});
  writer.finish_appending();
  for (auto const& table : inputs.compiled().tables) {
    if (!table.is_skim) continue;
    writer.attribute("/skim", "form", form_of(table, inputs.compiled().program));
    writer.attribute("/skim", "length", totals.selected[table.rows]);
  }
}

Totals stream(Inputs const& inputs, EventsOptions const& options, Range range, TableSink const& sink,
              Callbacks const& callbacks, Timings* timings) {
  return run(inputs.compiled(), {options.execution.backend, inputs.blocks(options, range), sink, range.size(),
                                 callbacks, options.readers, timings});
}

void send_part(Inputs const& inputs, EventsOptions const& options, Parts& parts, Callbacks const& callbacks) {
  TableSink const send = std::bind_front(&Parts::send_record, &parts);
  Totals const totals = stream(inputs, options, parts.share(inputs.survey().range), send, callbacks, nullptr);
  std::vector<std::int64_t> words;
  for (detail::Tally const& tally : totals.tallies) words.insert(words.end(), tally.words.begin(), tally.words.end());
  parts.finish(totals.events, totals.stored_bytes, totals.selected, words);
}

void add_totals(Parts::Record record, Totals& totals) {
  totals.events += Parts::value<std::int64_t>(record[0]);
  totals.stored_bytes += Parts::value<std::int64_t>(record[1]);
  std::ranges::transform(totals.selected, Parts::values<std::int64_t>(record[2]), totals.selected.begin(), std::plus{});
  auto words = Parts::values<std::int64_t>(record[3]);
  for (detail::Tally& tally : totals.tallies) {
    tally.add(words.first(tally.words.size()));
    words = words.subspan(tally.words.size());
  }
}

AnalysisResult::Verified verify(Inputs const& inputs, EventsOptions options, std::filesystem::path const& file,
                                Totals const& first, Callbacks const& callbacks) {
  // The backends' sin and sinh differ in their last digits.
  std::int64_t const allowed = options.execution.backend == Backend::openmp ? 0 : 1 + first.events / 1'000'000;
  options.execution.backend = Backend::openmp;
  options.batch_bytes = other_batch_size(options.batch_bytes);
  Verifier verifier(file, allowed);
  TableSink const compare = table_sink(inputs.compiled(), std::bind_front(&Verifier::compare, &verifier));
  Totals const second = stream(inputs, options, inputs.survey().range, compare, callbacks, nullptr);
  return verifier.finish(first, second);
}

}  // namespace

AnalysisResult analysis::result_of(Compiled const& compiled, Totals const& totals) {
  AnalysisResult result;
  result.is_weighted = compiled.is_weighted;
  result.column_bytes = totals.stored_bytes;
  for (std::size_t stage = 0; stage <= compiled.cuts.size(); ++stage) {
    std::int64_t const events = stage == 0 ? totals.events : totals.selected[compiled.cuts[stage - 1].list];
    jagged::Bin const counted{events, static_cast<double>(events), static_cast<double>(events)};
    result.cut_flow.push_back({stage == 0 ? "all" : compiled.cuts[stage - 1].name,
                               compiled.is_weighted ? totals.tallies.back().bin(stage) : counted});
  }
  for (std::size_t h = 0; h < compiled.histograms.size(); ++h) {
    if (compiled.histograms[h].empty()) continue;
    result.histograms.push_back({compiled.histograms[h], compiled.program.histograms[h], totals.tallies[h].values()});
  }
  for (auto const& table : compiled.tables) result.tables.emplace_back(table.name, totals.selected[table.rows]);
  return result;
}

AnalysisResult run_analysis(AnalysisOptions const& options, Callbacks const& callbacks) {
  EventsOptions const& events = options.events;
  JobClock clock(events.execution);
  Inputs const inputs(events, options.analysis, options.btag);
  Parts parts(events.execution.ranks, events.output, callbacks);
  if (!parts.leads()) {
    send_part(inputs, events, parts, callbacks);
    return {};
  }
  ResultFile file(events.output, name_of(events.execution.backend), inputs.survey().files);
  inputs.survey().write_sources(file.writer(), events);
  clock.opened();

  TableSink const append = table_sink(inputs.compiled(), [&](std::string const& path, NumberType type, auto values) {
    file.writer().append_bytes(path, type, values);
  });
  Totals totals = stream(inputs, events, parts.share(inputs.survey().range), append, callbacks, clock.timings());
  parts.merge(append, [&](Parts::Record record) { add_totals(record, totals); });
  AnalysisResult result = result_of(inputs.compiled(), totals);
  result.notices = inputs.notices();
  write_results(file, inputs, totals, result);
  auto const& written = file.close();
  if (events.execution.verify)
    clock.verify([&] { result.verified = verify(inputs, events, written, totals, callbacks); });
  clock.finish(file, callbacks, result);
  return result;
}

}  // namespace thresher::jobs
