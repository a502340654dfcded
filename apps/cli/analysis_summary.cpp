#include "analysis_summary.hpp"
#include "terminal.hpp"

#include <fmt/format.h>

namespace thresher::cli {
namespace {

void print_cut_flow(jobs::AnalysisResult const& result) {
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

void print_histograms(std::span<jobs::AnalysisResult::Histogram const> histograms) {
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

}  // namespace

void print_analysis(jobs::AnalysisResult const& result) {
  print_cut_flow(result);
  print_histograms(result.histograms);
  for (auto const& [name, rows] : result.tables) fmt::print("/{}: {} events\n", name, rows);
  if (auto const& verified = result.verified) {
    fmt::print("verified on openmp: values differ by at most {:.2g} (bound {:g}); {} entries changed\n",
               verified->largest_difference, jobs::AnalysisResult::Verified::bound, verified->changed);
  }
}

}  // namespace thresher::cli
