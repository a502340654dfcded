#pragma once

#include <thresher/profile/kernels.hpp>

namespace thresher::profile {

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

/// Measures work in floating-point operations. Only the raw page counts them, and a kernel without any has no point.
Roofline flop_roofline(std::span<Kernel const> kernels);
/// Measures work and traffic in shares of the SMs' and the DRAM's peaks, which every export has, and which cover
/// integer work too.
Roofline throughput_roofline(std::span<Kernel const> kernels);

/// Returns an svg element, where each point shows its kernel's rank and links to "#kRANK". It needs points.
std::string draw(Roofline const& roofline);

}  // namespace thresher::profile
