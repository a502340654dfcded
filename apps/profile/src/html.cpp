// This file writes a report as one HTML page.

#include <thresher/profile/report.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace thresher::profile {
namespace {

constexpr char const* head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2733; background: #fff; max-width: 1150px; margin: 2em auto; padding: 0 1em }
h1, h3, td.name { overflow-wrap: anywhere }
h3 { margin-bottom: .3em }
a { color: #1f5fa8; text-decoration: none }
table { border-collapse: collapse; width: 100% }
th, td { padding: .25em .6em; text-align: right; white-space: nowrap; border-bottom: 1px solid #dde3ea }
.name, .found { text-align: left; white-space: normal }
.healthy { color: #1b7340 }
.plots { display: flex; flex-wrap: wrap; gap: 1em }
figure { margin: 0; flex: 1 1 420px; max-width: 640px }
figcaption, dt { color: #5b6878 }
svg text { font-size: 12px; fill: #1d2733 }
svg .grid { stroke: #dde3ea }
svg .roof { stroke: #1d2733; stroke-width: 2 }
svg circle { fill: #1f5fa8; stroke: #fff }
svg .rank { fill: #fff; font-size: 11px; text-anchor: middle }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(10em, 1fr)); gap: .4em; font-size: 13px }
dd { margin: 0 }
section { border-top: 1px solid #dde3ea }
</style>
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (char const c : text) {
    bool const is_markup = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string ranking_table(std::span<Kernel const> kernels) {
  std::string html = fmt::format(R"(<table><tr><th>{}<th class="name">kernel<th class="found">findings)",
                                 fmt::join(ranking_columns, "<th>"));
  auto const rows = ranking(kernels);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    Diagnosis const diagnosis = diagnose(kernels[i]);
    std::vector<std::string> ids;
    if (diagnosis.healthy) ids.emplace_back(R"(<span class="healthy">healthy</span>)");
    for (Finding const& finding : diagnosis.findings) ids.push_back(finding.id);
    html += fmt::format("\n<tr><td>{}<td class=\"name\"><a href=\"#k{}\">{}</a><td class=\"found\">{}",
                        fmt::join(rows[i], "<td>"), i + 1, escaped(kernels[i].name), fmt::join(ids, ", "));
  }
  return html + "\n</table>\n";
}

std::string details(std::size_t rank, Kernel const& kernel) {
  Diagnosis const diagnosis = diagnose(kernel);
  std::string html = fmt::format("<section id=\"k{0}\"><h3>{0}. {1}</h3>\n<p><b class=\"{2}\">{2}</b>: {3}</p>\n<ul>",
                                 rank, escaped(kernel.name), diagnosis.healthy ? "healthy" : name_of(diagnosis.bound),
                                 escaped(diagnosis.verdict));
  for (Finding const& finding : diagnosis.findings) {
    html += fmt::format("<li><b>{}</b>: {}.<br>{}\n", finding.id, escaped(finding.evidence), escaped(finding.remedy));
  }
  html += "</ul>\n<dl>";
  for (MetricInfo const& info : all_metrics()) {
    if (info.title == nullptr) continue;
    html += fmt::format("<div><dt>{}<dd>{}</div>", info.title, format_value(kernel.values[info.metric], info.kind));
  }
  return html + "</dl></section>\n";
}

}  // namespace

std::string html_report(std::span<Kernel const> kernels, std::string const& title) {
  std::string html = head + fmt::format("<title>{0}</title>\n<h1>{0}</h1>\n", escaped(title));
  html += ranking_table(kernels) + "<h2>Roofline</h2>\n" + rooflines(kernels) + "<h2>Kernels</h2>\n";
  for (std::size_t i = 0; i < kernels.size(); ++i) html += details(i + 1, kernels[i]);
  return html + "</html>\n";
}

}  // namespace thresher::profile
