#include <thresher/profile/report.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace thresher::profile {
namespace {

constexpr std::size_t page_width = 110;

/// Fills lines with `pieces`, parted by `separator`. `lead` starts the first, and its width indents the rest.
void add_wrapped(std::vector<std::string>& lines, std::string const& lead, std::vector<std::string> const& pieces,
                 std::string const& separator) {
  lines.push_back(lead);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) lines.back() += separator;
    if (i > 0 && lines.back().size() + pieces[i].size() >= page_width) lines.emplace_back(lead.size() - 1, ' ');
    lines.back() += (i > 0 ? " " : "") + pieces[i];
  }
}

void add_details(std::vector<std::string>& lines, std::size_t rank, Kernel const& kernel) {
  Diagnosis const diagnosis = diagnose(kernel);
  lines.emplace_back();
  lines.push_back(fmt::format("{}. {}", rank, kernel.name));
  lines.push_back(
      fmt::format("   {}: {}", diagnosis.healthy ? "healthy" : name_of(diagnosis.bound), diagnosis.verdict));
  for (Finding const& finding : diagnosis.findings) {
    lines.push_back(fmt::format("   * {}: {}", finding.id, finding.evidence));
    std::vector<std::string> words;
    for (auto const word : std::views::split(finding.remedy, ' ')) words.emplace_back(word.begin(), word.end());
    add_wrapped(lines, "     ", words, "");
  }
  std::vector<std::string> metrics;
  for (MetricInfo const& info : all_metrics()) {
    if (info.title == nullptr) continue;
    metrics.push_back(fmt::format("{} {}", info.title, format_value(kernel.values[info.metric], info.kind)));
  }
  add_wrapped(lines, "   ", metrics, ",");
}

nlohmann::ordered_json to_json(std::optional<double> value, Kind kind) {
  if (!value) return nullptr;
  bool const whole = (kind == Kind::count || kind == Kind::setting) && *value < 0x1p63;
  return whole ? nlohmann::ordered_json(std::llround(*value)) : nlohmann::ordered_json(*value);
}

}  // namespace

std::string format_value(std::optional<double> value, Kind kind) {
  if (!value) return "-";
  switch (kind) {
    case Kind::time:
      if (*value < 1e-2) return fmt::format("{:.1f} us", 1e6 * *value);
      return *value < 10 ? fmt::format("{:.1f} ms", 1e3 * *value) : fmt::format("{:.1f} s", *value);
    case Kind::percent:
      return fmt::format("{:.1f}%", *value);
    case Kind::byte_rate:
      return fmt::format("{:.1f} GB/s", 1e-9 * *value);
    case Kind::ratio:
      return fmt::format("{:.2f}", *value);
    default:
      return fmt::format("{:.0f}", *value);
  }
}

std::vector<RankingRow> ranking(std::span<Kernel const> kernels) {
  double total = 0;
  for (Kernel const& kernel : kernels) total += kernel.seconds().value_or(0);
  std::vector<RankingRow> rows;
  for (Kernel const& kernel : kernels) {
    auto const percent = [&](Metric metric) { return format_value(kernel.values[metric], Kind::percent); };
    auto const seconds = kernel.seconds();
    auto const share = seconds && total > 0 ? std::optional(100 * *seconds / total) : std::nullopt;
    rows.push_back({std::to_string(rows.size() + 1), format_value(seconds, Kind::time),
                    format_value(share, Kind::percent), std::to_string(kernel.launches), percent(Metric::sm_throughput),
                    percent(Metric::dram_throughput), percent(Metric::occupancy), name_of(diagnose(kernel).bound)});
  }
  return rows;
}

std::vector<std::string> text_report(std::span<Kernel const> kernels) {
  auto const line_of = [](auto const& c, std::string const& name) {
    return fmt::format("{:>3} {:>10} {:>6} {:>8} {:>6} {:>6} {:>9}  {:<7}  {}", c[0], c[1], c[2], c[3], c[4], c[5],
                       c[6], c[7], name);
  };
  std::vector<std::string> lines{line_of(ranking_columns, "kernel")};
  auto const rows = ranking(kernels);
  for (std::size_t i = 0; i < kernels.size(); ++i) lines.push_back(line_of(rows[i], kernels[i].name));
  if (std::ranges::any_of(kernels, lacks_its_label)) {
    lines.push_back(fmt::format("note: some Kokkos kernels lack their labels; {}", how_to_get_labels));
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) add_details(lines, i + 1, kernels[i]);
  return lines;
}

std::string json_report(std::span<Kernel const> kernels) {
  using Json = nlohmann::ordered_json;
  Json entries = Json::array();
  for (Kernel const& kernel : kernels) {
    Diagnosis const diagnosis = diagnose(kernel);
    Json findings = Json::array();
    for (Finding const& finding : diagnosis.findings) {
      findings.push_back({{"id", finding.id}, {"evidence", finding.evidence}, {"remedy", finding.remedy}});
    }
    Json metrics;
    for (MetricInfo const& info : all_metrics()) {
      if (info.metric != Metric::seconds) metrics[info.key] = to_json(kernel.values[info.metric], info.kind);
    }
    entries.push_back({{"name", kernel.name},
                       {"launches", kernel.launches},
                       {"seconds", to_json(kernel.seconds(), Kind::time)},
                       {"bound", name_of(diagnosis.bound)},
                       {"healthy", diagnosis.healthy},
                       {"verdict", diagnosis.verdict},
                       {"findings", findings},
                       {"metrics", metrics}});
  }
  return Json{{"kernels", entries}}.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace thresher::profile
