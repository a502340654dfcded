// This file draws the rooflines of the HTML page.

#include <thresher/profile/report.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace thresher::profile {
namespace {

using enum Metric;

/// Plots work against intensity, which is the work for each unit of DRAM traffic. No kernel can lie above a roof, or
/// above `slope` times its intensity.
struct Roofline {
  struct Roof {
    std::string name;
    double height;
  };
  struct Point {
    std::size_t kernel;
    double intensity;
    double work;
  };

  std::string intensity_title;
  std::string work_title;
  std::string slope_name;
  double slope = 0;
  std::vector<Roof> roofs;
  std::vector<Point> points;
};

double value_of(Kernel const& kernel, Metric metric) { return kernel.values[metric].value_or(NAN); }

bool is_drawable(double value) { return value > 1e-12 && value < 1e12; }

void add_point(Roofline& roofline, std::size_t kernel, double work, double traffic) {
  if (is_drawable(work) && is_drawable(work / traffic)) roofline.points.push_back({kernel, work / traffic, work});
}

/// Lays whole decades between two coordinates.
struct LogAxis {
  int low;
  int high;
  double from;
  double to;

  LogAxis(std::vector<double> const& values, double from, double to)
      : low(static_cast<int>(std::floor(std::log10(std::ranges::min(values)) - 0.1))),
        high(static_cast<int>(std::ceil(std::log10(std::ranges::max(values)) + 0.1))),
        from(from),
        to(to) {}

  double operator()(double value) const { return from + (to - from) * (std::log10(value) - low) / (high - low); }
};

std::string line(char const* style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style, x1, y1, x2, y2);
}

std::string text(char const* anchor, double x, double y, std::string const& words, double angle = 0) {
  return fmt::format(R"x(<text text-anchor="{}" transform="translate({:.1f} {:.1f}) rotate({:.1f})">{}</text>)x",
                     anchor, x, y, angle, words);
}

std::string draw_axes(Roofline const& roofline, LogAxis const& x, LogAxis const& y) {
  std::string svg;
  for (int decade = x.low; decade <= x.high; ++decade) {
    double const value = std::pow(10, decade);
    svg += line("grid", x(value), y.from, x(value), y.to) +
           text("middle", x(value), y.from + 18, fmt::format("{:g}", value));
  }
  for (int decade = y.low; decade <= y.high; ++decade) {
    double const value = std::pow(10, decade);
    svg += line("grid", x.from, y(value), x.to, y(value)) +
           text("end", x.from - 6, y(value) + 4, fmt::format("{:g}", value));
  }
  return svg + text("middle", (x.from + x.to) / 2, y.from + 40, roofline.intensity_title) +
         text("middle", 14, (y.from + y.to) / 2, roofline.work_title, -90);
}

std::string draw_roofs(Roofline const& roofline, LogAxis const& x, LogAxis const& y) {
  std::string svg;
  double const top = std::ranges::max(roofline.roofs, {}, &Roofline::Roof::height).height;
  for (auto const& roof : roofline.roofs) {
    svg += line("roof", x(roof.height / roofline.slope), y(roof.height), x.to, y(roof.height));
    svg += text("end", x.to - 40, y(roof.height) + (roof.height == top ? -6 : 16), roof.name);
  }
  double const start = std::max(std::pow(10, x.low), std::pow(10, y.low) / roofline.slope);
  double const x1 = x(start);
  double const y1 = y(start * roofline.slope);
  double const x2 = x(top / roofline.slope);
  double const y2 = y(top);
  double const angle = std::atan2(y2 - y1, x2 - x1) * 180 / M_PI;
  return svg + line("roof", x1, y1, x2, y2) +
         text("middle", (x1 + x2) / 2 - 10, (y1 + y2) / 2 - 10, roofline.slope_name, angle);
}

/// Measures work in floating-point operations. Only the raw page counts them, and a kernel without any has no point.
Roofline flop_roofline(std::span<Kernel const> kernels) {
  Roofline roofline{"FLOP for each byte of DRAM traffic", "GFLOP/s", {}, 0, {}, {}};
  double single = 0;
  double twice = 0;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    auto const value = [&](Metric metric) { return value_of(kernels[k], metric); };
    double const gigahertz = 1e-9 * value(clock);
    double const per_cycle = value(fp32_add) + value(fp32_multiply) + value(fp64_add) + value(fp64_multiply) +
                             2 * (value(fp32_fma) + value(fp64_fma));
    add_point(roofline, k, per_cycle * gigahertz, 1e-9 * value(dram_rate));
    single = std::fmax(single, 2 * value(fp32_peak) * gigahertz);
    twice = std::fmax(twice, 2 * value(fp64_peak) * gigahertz);
  }
  // The kernel that uses the DRAM most shows its peak with the least rounding.
  auto const hungriest =
      std::ranges::max_element(kernels, {}, [](Kernel const& k) { return k.values[dram_throughput]; });
  roofline.slope = 1e-7 * value_of(*hungriest, dram_rate) / value_of(*hungriest, dram_throughput);
  if (!is_drawable(roofline.slope) || !is_drawable(single) || !is_drawable(twice)) return {};
  roofline.slope_name = fmt::format("DRAM, {:.0f} GB/s", roofline.slope);
  roofline.roofs = {{fmt::format("FP32, {:.1f} TFLOP/s", 1e-3 * single), single},
                    {fmt::format("FP64, {:.1f} TFLOP/s", 1e-3 * twice), twice}};
  return roofline;
}

/// Measures work and traffic in shares of the SMs' and the DRAM's peaks, which every export has, and which cover
/// integer work too.
Roofline throughput_roofline(std::span<Kernel const> kernels) {
  Roofline roofline{
      "SM throughput over DRAM throughput", "SM throughput, % of peak", "DRAM peak", 100, {{"SM peak", 100}}, {}};
  constexpr double resolution = 0.005;  // A page that rounds to two places writes less as 0.
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    add_point(roofline, k, std::max(value_of(kernels[k], sm_throughput), resolution),
              std::max(value_of(kernels[k], dram_throughput), resolution));
  }
  return roofline;
}

/// Returns an svg element. It needs points.
std::string draw(Roofline const& roofline) {
  std::vector<double> intensities;
  std::vector<double> works;
  for (auto const& roof : roofline.roofs) {
    intensities.insert(intensities.end(), {roof.height / roofline.slope / 10, roof.height / roofline.slope * 10});
    works.insert(works.end(), {roof.height / 10, roof.height});
  }
  for (auto const& point : roofline.points) {
    intensities.push_back(point.intensity);
    works.push_back(point.work);
  }
  LogAxis const x(intensities, 76, 530);
  LogAxis const y(works, 350, 12);
  std::string svg = R"(<svg viewBox="0 0 560 400" role="img" aria-label="Roofline">)";
  svg += draw_axes(roofline, x, y) + draw_roofs(roofline, x, y);
  // Backwards, so that the longest kernels lie on top.
  for (auto const& point : std::views::reverse(roofline.points)) {
    svg += fmt::format(R"(<a href="#k{0}"><circle cx="{1:.1f}" cy="{2:.1f}" r="9"/>)"
                       R"(<text class="rank" x="{1:.1f}" y="{2:.1f}" dy="4">{0}</text></a>)",
                       point.kernel + 1, x(point.intensity), y(point.work));
  }
  return svg + "</svg>";
}

}  // namespace

std::string rooflines(std::span<Kernel const> kernels) {
  std::string html;
  auto const add = [&](Roofline const& roofline, char const* caption) {
    if (roofline.points.empty()) return;
    html += fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", draw(roofline), caption);
  };
  add(flop_roofline(kernels), "Kernels that do floating-point work, by rank.");
  add(throughput_roofline(kernels), "Kernels by rank, with all their instructions counted as work.");
  if (html.empty()) return "<p>A roofline needs SM and DRAM throughput, which were not collected.</p>\n";
  return "<div class=\"plots\">\n" + html + "</div>\n";
}

}  // namespace thresher::profile
