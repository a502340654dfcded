#include "command.hpp"
#include "events_summary.hpp"
#include "terminal.hpp"

#include <fmt/format.h>

namespace thresher::cli {
namespace {

void print_cut_flow(jobs::EventsReport const& result) {
  if (result.cut_flow.size() == 1 && !result.is_weighted) return;
  fmt::print("{:<26} {:>12} {:>8}{}\n", "cut", "events", "passed",
             result.is_weighted ? "          weights   passed" : "");
  auto const share = [](double part, double whole) {
    return whole == 0 ? "" : fmt::format("{:.1f}%", 100 * part / whole);
  };
  jagged::Bin before = result.cut_flow.front().passed;
  for (auto const& [name, passed] : result.cut_flow) {
    fmt::print("  {:<24} {:>12} {:>8}", printable(name), passed.entries,
               share(static_cast<double>(passed.entries), static_cast<double>(before.entries)));
    fmt::print("{}\n", result.is_weighted
                           ? fmt::format(" {:>16.10g} {:>8}", passed.weight, share(passed.weight, before.weight))
                           : "");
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

}  // namespace

void print_events_summary(jobs::EventsOptions const& options, jobs::EventsReport const& report) {
  fmt::print("{} events on {} ({}) in {:.3f} s: {:.3g} GB/s of columns\n", report.events,
             name_of(options.execution.backend), describe_hardware(options.execution), report.seconds,
             1e-9 * static_cast<double>(report.column_bytes) / report.seconds);
  for (std::string const& notice : report.totals.notices) print_notice(notice);
  if (options.is_dilepton()) {
    print_pairs(report);
  } else {
    print_cut_flow(report);
    print_histograms(report.histograms);
    for (auto const& [name, rows] : report.tables) fmt::print("/{}: {} events\n", name, rows);
  }
  if (auto const& verified = report.verified) {
    fmt::print("verified on openmp: {} differ by at most {:.2g} (bound {:g}); {} {}\n",
               options.is_dilepton() ? "same events; masses" : "values", verified->largest, options.bound(),
               verified->changed, options.is_dilepton() ? "changed bins" : "entries changed");
  }
  print_timings(report.timings);
  fmt::print("wrote {}\n", printable(options.output.path));
}

}  // namespace thresher::cli
