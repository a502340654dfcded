// This file turns the Results of an analysis into its report and its file.

#include "events/record.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/io/error.hpp>
#include <thresher/jagged/tally.hpp>
#include <thresher/jobs/result_file.hpp>

#include <fmt/format.h>

#include <set>

namespace thresher::jobs {
namespace {

using analysis::Compiled;
using engine::Events;

/// Finds one sample's results among the totals, scaled if it is simulation.
class SampleResults {
 public:
  SampleResults(SampleRecord const& own, Record const& record, Totals const& totals)
      : own_(own), compiled_(own.compiled.value()), totals_(totals) {
    if (!own.sample.cross_section) return;
    sum_of_weights_ = find_sum_of_weights();
    scale_ = own.sample.cross_section.value() * record.luminosity / sum_of_weights_;
  }

  double sum_of_weights() const { return sum_of_weights_; }
  double scale() const { return scale_; }

  jagged::Tally tally(std::string const& name, jagged::HistogramOptions const& options) const {
    jagged::Tally tally(options, options.axes.size() > 1);
    tally.add(sum(Events::histogram + name));
    return tally;
  }

  jagged::Bin scaled(jagged::Bin bin) const {
    return {bin.entries, bin.weight * scale_, bin.variance * scale_ * scale_};
  }

  std::vector<jagged::Bin> scaled(std::vector<jagged::Bin> bins) const {
    for (jagged::Bin& bin : bins) bin = scaled(bin);
    return bins;
  }

  jagged::HistogramValues scaled(jagged::HistogramValues values) const {
    return {scaled(std::move(values.bins)), scaled(values.underflow), scaled(values.overflow), scaled(values.nan)};
  }

  /// The cuts come first, and then the tables.
  std::int64_t count(std::size_t place) const {
    auto const counts = sum(Events::selections);
    return place < counts.size() ? counts[place] : 0;
  }

  /// Returns the cut flow that all share, without a name, and then that of each region.
  std::vector<EventsReport::Region> cut_flows() const {
    auto const stages = std::ssize(compiled_.cuts) + 1;
    jagged::Tally const weights = tally(Compiled::cut_flow, {{jagged::Bins::equal(stages, 0, 1)}, true});
    auto const passed = [&](std::size_t stage, std::int64_t events) {
      jagged::Bin const counted{events, static_cast<double>(events), static_cast<double>(events)};
      return scaled(compiled_.is_weighted ? weights.bin(stage) : counted);
    };
    std::vector<EventsReport::Region> flows{{"", {{"all", passed(0, own_.analysed_events())}}}};
    for (std::size_t c = 0; c < compiled_.cuts.size(); ++c) {
      Compiled::Cut const& cut = compiled_.cuts[c];
      if (cut.region != flows.back().name) flows.push_back({cut.region, flows.front().cut_flow});
      flows.back().cut_flow.push_back({cut.name, passed(c + 1, count(c))});
    }
    return flows;
  }

 private:
  std::span<std::int64_t const> sum(std::string const& name) const {
    auto const found = totals_.sums.find(own_.sum_named(name));
    return found == totals_.sums.end() ? std::span<std::int64_t const>() : found->second;
  }

  /// An input of which only some events were analysed counts with that share of its Runs tree. One that a skim has left
  /// without events counts with the share of the whole sample.
  double find_sum_of_weights() const {
    auto const share = [](std::int64_t part, std::int64_t whole) {
      return part == whole ? 1 : static_cast<double>(part) / static_cast<double>(whole);
    };
    auto const refusal = [&](std::string const& cause) {
      return io::Error("the sample " + own_.sample.name, "cannot be normalised: " + cause);
    };
    std::int64_t readable = 0;
    for (SourceRecord const& source : own_.sources) readable += source.is_skipped ? 0 : source.events;
    double const of_sample = share(own_.analysed_events(), readable);
    double total = tally(Compiled::generator_weights, {{jagged::Bins::equal(1, 0, 1)}, true}).bin(0).weight;
    for (SourceRecord const& source : own_.sources) {
      if (source.is_skipped && own_.sample.sum_of_weights)
        throw refusal(source.name + " is unreadable, and its share of sum_of_weights is not known");
      if (!source.is_skipped && !std::isnan(source.generated))
        total += source.generated * (source.events == 0 ? of_sample : share(source.analysed.size(), source.events));
    }
    if (own_.sample.sum_of_weights) total = own_.sample.sum_of_weights.value() * of_sample;
    if (!(total > 0)) throw refusal(fmt::format("its generator weights add up to {}", total));
    return total;
  }

  SampleRecord const& own_;
  Compiled const& compiled_;
  Totals const& totals_;
  double sum_of_weights_ = 0;
  double scale_ = 1;
};

/// Writes an analysis's tables, histograms and cut flows, with the inputs that they come from.
class EventsFile : public Sink {
 public:
  EventsFile(Output const& output, std::string const& backend, std::span<std::filesystem::path const> inputs,
             Record& record, EventsReport& report)
      : record_(record), report_(report), file_(output, backend, inputs), writer_(file_.writer()) {
    for (SampleRecord const& own : record.samples) {
      if (!own.compiled) continue;
      for (auto const& [name, type, has_sizes] : own.compiled->recipe.outputs) {
        if (has_sizes) sizes_.insert(own.group() + name);
        if (!name.empty()) append(own.group() + name, Array{.type = type});
      }
    }
  }

  void take(Columns const& columns) override {
    for (auto const& [name, values] : columns) append(name, values);
  }

  void finish(Totals const& totals) override {
    writer_.finish_appending();
    report_.is_dilepton = record_.is_dilepton;
    report_.column_bytes = totals.count(Events::stored_bytes);
    for (SampleRecord& own : record_.samples) {
      auto const damaged = totals.sums.find(own.sum_named(Record::damaged));
      for (std::size_t i = 0; damaged != totals.sums.end() && i < damaged->second.size(); ++i)
        own.sources[i].is_skipped = own.sources[i].is_skipped || damaged->second[i] != 0;
      report_.events += own.analysed_events();
      if (record_.parts == 0) write_sample(own, totals);
    }
    // A part holds no histograms yet, so that it cannot pass for a result.
    if (record_.parts > 0) writer_.attribute("/", "part", fmt::format("{}/{}", record_.part, record_.parts));
    if (!record_.text.empty()) writer_.texts("/analysis/text", std::array{record_.text});
    store_record(record_, totals, writer_);
    file_.close();
  }

  void commit() override { file_.commit(); }

 private:
  void append(std::string const& name, Array const& values) {
    sizes_.contains(name) ? file_.append_offsets(name, values) : file_.append(name, values);
  }

  void write_sample(SampleRecord const& own, Totals const& totals) {
    if (!own.compiled || std::ranges::all_of(own.sources, &SourceRecord::is_skipped))
      throw io::Error(own.sources.front().name, "cannot be read, and nor can any other input of its sample");
    Compiled const& compiled = *own.compiled;
    SampleResults const results(own, record_, totals);
    std::string const group = own.group();
    write_sources(own);
    auto const flows = results.cut_flows();
    bool const is_weighted = compiled.is_weighted || own.sample.cross_section;
    for (auto const& [region, stages] : record_.is_dilepton ? decltype(flows)() : flows)
      write_cut_flow(region.empty() ? group : fmt::format("{}/regions/{}", group, region), stages, is_weighted);
    for (auto const& histogram : compiled.recipe.histograms) {
      if (histogram.name.empty() || histogram.name.starts_with('/')) continue;
      for (int layer = 0; layer < histogram.layers(); ++layer) write_histogram(own, histogram, layer, results);
    }
    for (std::size_t t = 0; t < compiled.tables.size(); ++t) {
      auto const& table = compiled.tables[t];
      std::string const path = fmt::format("{}/{}", group, table.name);
      std::int64_t const rows = results.count(compiled.cuts.size() + t);
      for (auto const& [name, value] : table.attributes) writer_.attribute(path, name.c_str(), value);
      if (table.is_skim) writer_.attribute(path, "length", rows);
      report_.tables.emplace_back(path.substr(1), rows);
    }
    if (group.empty()) {
      report_.cut_flow = flows.front().cut_flow;
      report_.regions.assign(flows.begin() + 1, flows.end());
      report_.is_weighted = is_weighted;
      return;
    }
    report_.samples.push_back({own.sample.name, results.scale(), flows});
    describe_sample(own, results);
  }

  void describe_sample(SampleRecord const& own, SampleResults const& results) {
    analysis::Sample const& sample = own.sample;
    std::string const group = own.group();
    writer_.attribute(group, "place", std::int64_t{&own - record_.samples.data()});
    writer_.attribute(group, "process", sample.process);
    writer_.attribute(group, "variation", sample.variation.empty() ? "nominal" : sample.variation);
    writer_.attribute(group, "is_data", std::int64_t{sample.is_data});
    writer_.attribute(group, "scale", results.scale());
    if (!sample.cross_section) return;
    writer_.attribute(group, "cross_section", *sample.cross_section);
    writer_.attribute(group, "luminosity", record_.luminosity);
    writer_.attribute(group, "sum_of_weights", results.sum_of_weights());
  }

  void write_sources(SampleRecord const& own) {
    std::string const path = own.group() + "/sources";
    std::vector<std::string> names;
    std::vector<std::string> skipped;
    for (SourceRecord const& source : own.sources) {
      names.push_back(source.name);
      if (source.is_skipped) skipped.push_back(source.name);
    }
    writer_.texts(path + "/name", names);
    writer_.dataset(path + "/offsets", own.offsets());
    if (!skipped.empty()) writer_.texts(path + "/skipped", skipped);
    writer_.attribute(path, "first_event", std::min(record_.stretch.begin, own.offsets().back()));
    writer_.attribute(path, "events", own.analysed_events());
    report_.skipped.insert(report_.skipped.end(), skipped.begin(), skipped.end());
  }

  void write_cut_flow(std::string const& group, std::vector<EventsReport::Stage> const& stages, bool is_weighted) {
    auto const column = [&](auto const& of) {
      std::vector<std::decay_t<decltype(of(stages.front()))>> values(stages.size());
      std::ranges::transform(stages, values.begin(), of);
      return values;
    };
    writer_.texts(group + "/cutflow/name", column([](auto const& stage) { return stage.name; }));
    writer_.dataset(group + "/cutflow/events", column([](auto const& stage) { return stage.passed.entries; }));
    if (!is_weighted) return;
    writer_.dataset(group + "/cutflow/weights", column([](auto const& stage) { return stage.passed.weight; }));
    writer_.dataset(group + "/cutflow/variances", column([](auto const& stage) { return stage.passed.variance; }));
  }

  void write_histogram(SampleRecord const& own, events::Recipe::Histogram const& histogram, int layer,
                       SampleResults const& results) {
    std::string const name = histogram.name_of(layer);
    std::size_t const slash = histogram.name.find('/');
    bool const is_common = slash == std::string::npos;
    std::string const root = is_common ? own.group() : fmt::format("{}/regions/{}", own.group(), name.substr(0, slash));
    std::string const inner = is_common ? name : name.substr(slash + 1);
    jagged::Tally const tally = results.tally(name, histogram.options);
    jagged::HistogramValues values = results.scaled(tally.values());
    file_.histogram(inner, histogram.options, values, root);
    std::string const path = fmt::format("{}/histograms/{}", root, inner);
    if (histogram.has_flows()) file_.flows(path, histogram.options, results.scaled(tally.with_flows()));
    if (auto const labels = own.compiled.value().axes.find(histogram.name); labels != own.compiled.value().axes.end())
      write_labels(path, labels->second);
    if (layer == 0 && own.group().empty()) report_.histograms.push_back({name, histogram.options, std::move(values)});
  }

  void write_labels(std::string const& path, std::vector<analysis::AxisLabel> const& labels) {
    for (std::size_t a = 0; a < labels.size(); ++a) {
      auto const& [text, categories, names] = labels[a];
      std::string const edges = fmt::format("{}/{}", path, name_of_edges(a, labels.size()));
      writer_.attribute(edges, "long_name", text);
      if (!categories.empty()) writer_.integers_attribute(edges, "categories", categories);
      if (!names.empty()) writer_.texts_attribute(edges, "names", names);
    }
  }

  Record& record_;
  EventsReport& report_;
  ResultFile file_;
  io::hdf5::Writer& writer_;
  /// These columns come as the sizes of lists, and are stored as offsets.
  std::set<std::string> sizes_;
};

}  // namespace

std::unique_ptr<Sink> open_events_file(Output const& output, std::string const& backend,
                                       std::span<std::filesystem::path const> inputs, Record& record,
                                       EventsReport& report) {
  return std::make_unique<EventsFile>(output, backend, inputs, record, report);
}

}  // namespace thresher::jobs
