// This file turns the Results of an analysis into its report and its file.

#include "events/job.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/jagged/tally.hpp>
#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

using engine::Events;

std::vector<std::filesystem::path> files_read_by(EventsJob const& job) {
  std::vector<std::filesystem::path> files = job.compiled().files;
  files.insert(files.end(), job.dataset().files().begin(), job.dataset().files().end());
  return files;
}

/// Writes an analysis's tables, histograms and cut flow, with the inputs that they come from.
class EventsFile : public Sink {
 public:
  EventsFile(EventsOptions const& options, EventsJob const& job)
      : compiled_(job.compiled()),
        has_cut_flow_(!options.is_dilepton()),
        file_(options.output, name_of(options.execution.backend), files_read_by(job)) {
    io::hdf5::Writer& writer = file_.writer();
    writer.texts("/sources/name", options.inputs);
    writer.dataset("/sources/offsets", job.dataset().starts());
    writer.attribute("/sources", "first_event", job.work().begin);
    writer.attribute("/sources", "events", job.work().size());
    for (auto const& [name, type, has_sizes] : compiled_.recipe.outputs) {
      if (has_sizes) sizes_.insert(name);
      if (!name.empty()) append(name, Array{.type = type});
    }
  }

  void take(Columns const& columns) override {
    for (auto const& [name, values] : columns) append(name, values);
  }

  void finish(Totals const& totals) override {
    EventsReport const report = report_of(compiled_, totals);
    io::hdf5::Writer& writer = file_.writer();
    if (has_cut_flow_) write_cut_flow(report);
    for (auto const& [name, options, values] : report.histograms) file_.histogram(name, options, values);
    if (!compiled_.text.empty()) writer.texts("/analysis/text", std::array{compiled_.text});
    writer.finish_appending();
    for (std::size_t t = 0; t < compiled_.tables.size(); ++t) {
      auto const& table = compiled_.tables[t];
      for (auto const& [name, value] : table.attributes) writer.attribute("/" + table.name, name.c_str(), value);
      if (table.is_skim) writer.attribute("/" + table.name, "length", report.tables[t].second);
    }
    file_.close();
  }

  void commit() override { file_.commit(); }

 private:
  void append(std::string const& name, Array const& values) {
    sizes_.contains(name) ? file_.append_offsets(name, values) : file_.append(name, values);
  }

  void write_cut_flow(EventsReport const& report) {
    auto const column = [&](auto const& of) {
      std::vector<std::decay_t<decltype(of(report.cut_flow.front()))>> values(report.cut_flow.size());
      std::ranges::transform(report.cut_flow, values.begin(), of);
      return values;
    };
    io::hdf5::Writer& writer = file_.writer();
    writer.texts("/cutflow/name", column([](auto const& stage) { return stage.name; }));
    writer.dataset("/cutflow/events", column([](auto const& stage) { return stage.passed.entries; }));
    if (!report.is_weighted) return;
    writer.dataset("/cutflow/weights", column([](auto const& stage) { return stage.passed.weight; }));
    writer.dataset("/cutflow/variances", column([](auto const& stage) { return stage.passed.variance; }));
  }

  analysis::Compiled const& compiled_;
  bool has_cut_flow_;
  ResultFile file_;
  /// These columns come as the sizes of lists, and are stored as offsets.
  std::set<std::string> sizes_;
};

}  // namespace

EventsReport report_of(analysis::Compiled const& compiled, Totals const& totals) {
  EventsReport result;
  result.events = totals.count(Events::event_count);
  result.column_bytes = totals.count(Events::stored_bytes);
  result.is_weighted = compiled.is_weighted;
  for (auto const& [name, options] : compiled.recipe.histograms) {
    if (name.empty()) continue;
    jagged::Tally tally(options);
    tally.add(totals.sums.at(Events::histogram + name));
    result.histograms.push_back({name, options, tally.values()});
  }
  auto const count_of = [&](analysis::Compiled::Counted const& counted) {
    return result.events == 0 ? 0 : totals.sums.at(Events::selections).at(counted.count);
  };
  for (std::size_t stage = 0; stage <= compiled.cuts.size(); ++stage) {
    std::int64_t const events = stage == 0 ? result.events : count_of(compiled.cuts[stage - 1]);
    jagged::Bin const counted{events, static_cast<double>(events), static_cast<double>(events)};
    result.cut_flow.push_back({stage == 0 ? "all" : compiled.cuts[stage - 1].name,
                               compiled.is_weighted ? result.histograms.back().values.bins[stage] : counted});
  }
  if (compiled.is_weighted) result.histograms.pop_back();
  for (auto const& table : compiled.tables) result.tables.emplace_back(table.name, count_of(table));
  return result;
}

std::unique_ptr<Sink> EventsJob::open_sink() { return std::make_unique<EventsFile>(options_, *this); }

}  // namespace thresher::jobs
