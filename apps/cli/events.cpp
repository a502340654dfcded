// `thresher events` analyses collider events, `thresher merge` joins its outputs, and both print a summary.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/core/check.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/options/events.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

void print_cut_flow(std::string const& title, std::span<jobs::EventsReport::Stage const> stages, bool is_weighted) {
  if (stages.size() <= 1 && (stages.empty() || !is_weighted)) return;
  fmt::print("{:<26} {:>12} {:>8}{}\n", title, "events", "passed", is_weighted ? "          weights   passed" : "");
  auto const share = [](double part, double whole) {
    return whole == 0 ? "" : fmt::format("{:.1f}%", 100 * part / whole);
  };
  jagged::Bin before = stages.front().passed;
  for (auto const& [name, passed] : stages) {
    fmt::print("  {:<24} {:>12} {:>8}", printable(name), passed.entries,
               share(static_cast<double>(passed.entries), static_cast<double>(before.entries)));
    fmt::print("{}\n",
               is_weighted ? fmt::format(" {:>16.10g} {:>8}", passed.weight, share(passed.weight, before.weight)) : "");
    before = passed;
  }
}

void print_histograms(std::span<jobs::EventsReport::Histogram const> histograms) {
  if (histograms.empty()) return;
  fmt::print("{:<26} {:>12} {:>12} {:>12} {:>8}\n", "histogram", "entries", "below", "above", "NaN");
  for (auto const& [name, options, values] : histograms) {
    std::int64_t entries = values.underflow.entries + values.overflow.entries + values.nan.entries;
    for (jagged::Bin const& bin : values.bins) entries += bin.entries;
    fmt::print("  {:<24} {:>12} {:>12} {:>12} {:>8}\n", name, entries, values.underflow.entries,
               values.overflow.entries, values.nan.entries);
  }
  auto const& [name, options, values] = histograms.front();
  fmt::print("entries of {}:\n", name);
  print_histogram(options.axes.front(), values);
}

void print_pairs(jobs::EventsReport const& result) {
  for (std::size_t f = 0; f < result.tables.size(); ++f) {
    auto const& [name, options, values] = result.histograms[f];
    fmt::print("{} pairs: {} (masses below the histogram {}, above {}, NaN {})\n", result.tables[f].first,
               result.tables[f].second, values.underflow.entries, values.overflow.entries, values.nan.entries);
    print_histogram(options.axes.front(), values);
  }
}

/// Prints each sample's events, its scale, and its yield after the common cuts and in each region.
void print_samples(std::span<jobs::EventsReport::Sample const> samples) {
  if (samples.empty()) return;
  fmt::print("{:<26} {:>12} {:>12}", "sample", "events", "scale");
  for (auto const& region : samples.front().regions)
    fmt::print(" {:>12}", region.name.empty() ? "after cuts" : region.name);
  for (auto const& [name, scale, regions] : samples) {
    fmt::print("\n  {:<24} {:>12} {:>12.6g}", name, regions.front().cut_flow.front().passed.entries, scale);
    for (auto const& region : regions) fmt::print(" {:>12.6g}", region.cut_flow.back().passed.weight);
  }
  fmt::print("\n");
}

/// Prints the pairs of the dilepton analysis, or else the yields, the histograms and the tables.
void print_results(jobs::EventsReport const& report) {
  if (!report.skipped.empty()) fmt::print("left out as unreadable: {}\n", printable(list_names(report.skipped)));
  if (report.is_dilepton) return print_pairs(report);
  print_samples(report.samples);
  print_cut_flow("cut", report.cut_flow, report.is_weighted);
  for (auto const& [name, stages] : report.regions)
    print_cut_flow("region " + name, std::span(stages).subspan(report.cut_flow.size() - 1), report.is_weighted);
  print_histograms(report.histograms);
  for (auto const& [name, rows] : report.tables) fmt::print("/{}: {} events\n", name, rows);
}

void print_summary(jobs::EventsOptions const& options, jobs::EventsReport const& report) {
  fmt::print("{} events {}: {:.3g} GB/s of columns\n", report.events, describe_run(options.execution, report.seconds),
             1e-9 * static_cast<double>(report.column_bytes) / report.seconds);
  print_notices(report.totals.notices);
  print_results(report);
  if (options.part)
    fmt::print("this is part {}/{}; thresher merge joins them all\n", options.part->first, options.part->second);
  if (auto const& verified = report.verified) {
    fmt::print("verified on openmp: {} differ by at most {:.2g} (bound {:g}); {} {}\n",
               options.is_dilepton() ? "same events; masses" : "values", verified->largest, options.bound(),
               verified->changed, options.is_dilepton() ? "changed bins" : "entries changed");
  }
  print_ending(report.timings, options.output);
}

void add_merge(Program& program) {
  auto const files = std::make_shared<std::vector<std::string>>();
  auto const output = std::make_shared<jobs::Output>();
  CLI::App& command = *program.app.add_subcommand("merge", "Join outputs of thresher events into that of one run");
  command.add_option("files", *files, "Parts of a run, or runs of one analysis on different inputs")->required();
  program.add_output(command, *output);
  program.on(command, [files, output] {
    jobs::EventsReport const report = [&] {
      Progress progress;
      return jobs::merge_events({files->begin(), files->end()}, *output, progress.callbacks());
    }();
    fmt::print("{} events from {} files in {:.3f} s\n", report.events, files->size(), report.seconds);
    print_results(report);
    print_ending({}, *output);
  });
}

}  // namespace

void add_events(Program& program) {
  auto const options = std::make_shared<jobs::EventsOptions>();
  CLI::App& command = *program.app.add_subcommand("events", "Analyse collider events");
  command.add_option(
      "inputs", options->inputs,
      "HDF5 or ROOT files, each FILE or FILE:/path/inside; or a fileset; or none for an analysis with [samples]");
  program.add_output(command, options->output);
  add_events_options(command, *options);

  auto const check = [options, &command] {
    std::string const& analysis = options->analysis;
    options->check();
    require(!options->inputs.empty() || (analysis != "dilepton" && analysis != "adl"), "inputs are required");
    jagged::Bins::equal(options->bins, options->range.first, options->range.second);
    require(analysis == "dilepton" || analysis == "adl" || analysis.find_first_of("./") != std::string::npos ||
                std::filesystem::exists(analysis),
            "--analysis is '", analysis, "', but must be dilepton, adl or a file");
    for (CLI::Option const* const option : command.get_options()) {
      require(analysis == "dilepton" || option->get_group() != dilepton_group || option->count() == 0,
              "the options for cuts and bins are only for --analysis dilepton");
    }
    require(analysis == "adl" || command.count("--btag") == 0, "--btag is only for --analysis adl");
  };
  auto const run = [options, &program] {
    // Readers are several times slower than the dilepton kernels, and those of an analysis file run its kernels too.
    using enum engine::Threads;
    auto const threads = options->is_dilepton() ? few : options->analysis == "adl" || options->readers > 0 ? most : all;
    program.run_job(options->execution, threads, [&](jobs::Callbacks const& callbacks) -> Summary {
      return [options, report = jobs::run_events(*options, callbacks)] { print_summary(*options, report); };
    });
  };
  program.on_all_ranks(command, run, check);
  add_merge(program);
}

}  // namespace thresher::cli
