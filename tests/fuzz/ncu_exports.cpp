// Any bytes give reports without a NaN, or an error.

#include "exports/read.hpp"
#include "fuzz/targets.hpp"

#include <thresher/io/error.hpp>
#include <thresher/profile/report.hpp>

#include <sstream>

namespace thresher::tests::fuzz {
namespace {

bool report(std::string const& text) {
  std::istringstream input(text);
  try {
    auto kernels = profile::rank_kernels(profile::read_export(input, "in", 0));
    expect(profile::json_report(kernels).starts_with("{\n  \"kernels\""), "the JSON has no kernels");
    expect(!profile::text_report(kernels).empty(), "the text is empty");
    for (profile::Kernel& kernel : kernels) kernel.name = "k";
    expect(profile::html_report(kernels, "").find("nan") == std::string::npos, "the page shows a NaN");
    return true;
  } catch (io::Error const&) {
    return false;
  }
}

}  // namespace

Target ncu_exports() {
  constexpr char const* details =
      "  k (1, 1, 1)x(1, 1, 1), Context 1, Stream 7\n <0,a>\n Duration us 1 234,5\n DRAM Throughput % 3\n"
      " Compute (SM) Throughput % 9\n OPT 7 excessive sectors (9 sectors)\n";
  return {
      "ncu_exports",
      report,
      {details, "Kernel: k\ngpu__time_duration.sum: 1.5 us\nlaunch__grid_size: 4\nlts__t_sector_hit_rate.pct: 5 %\n",
       "ID,Push/Pop_Range,Kernel Name,gpu__time_duration.sum\n,,,us\n0,\"1 \"\"d:a:n:n:n:n:n:n\"\" \",k,\"1,234.5\"\n",
       "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n0,k,Duration,us,4\n1,k,Grid Size,,2\n"}};
}

}  // namespace thresher::tests::fuzz
