#include "exports/read.hpp"
#include "exports/text.hpp"
#include "process.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/profile/ncu.hpp>
#include <thresher/version.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace thresher::profile {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Hands on each line that is not ncu's own. Returns why ncu failed, if it did.
std::optional<std::string> run_ncu(Words const& arguments, Words const& settings,
                                   std::function<void(std::string const&)> const& take) try {
  std::optional<std::string> first_error;
  bool forbidden = false;
  int const status = run_process(arguments, settings, [&](std::string const& line) {
    if (contains(line, "ERR_NVGPUCTRPERM")) {
      forbidden = true;
    } else if (line.starts_with("==ERROR==")) {
      if (!first_error) first_error = trimmed(std::string_view(line).substr(9));
    } else if (!line.starts_with("==PROF==") && !contains(line, "with unmodified GPU clocks")) {
      take(line);
    }
  });
  if (forbidden) {
    return "ncu may not read the GPU's counters (ERR_NVGPUCTRPERM); run as root, give the container --cap-add "
           "SYS_ADMIN, or have the driver loaded with NVreg_RestrictProfilingToAdminUsers=0. " +
           io::option_name("timings") + " needs no permission";
  }
  if (status == 0) return std::nullopt;
  return "ncu: " + first_error.value_or(fmt::format("it ended with status {}", status));
} catch (CannotStart const& error) {
  throw std::runtime_error(
      fmt::format("cannot run {}: {}; install NVIDIA Nsight Compute, and put its ncu on PATH or name it with {}",
                  arguments.front(), error.what(), io::option_name("ncu")));
}

std::vector<Kernel> import_report(fs::path const& path, std::string const& ncu) {
  std::stringstream csv;
  auto const failure = run_ncu({ncu, "-i", fs::absolute(path), "--csv", "--page", "raw", "--print-units", "base"},
                               {"LC_ALL=C"}, [&](std::string const& line) { csv << line << '\n'; });
  if (failure) throw io::Error(path, *failure);
  return read_export(csv, path, '.');
}

fs::path label_tool() {
  auto tool =
      (fs::read_symlink("/proc/self/exe").parent_path() / lib_from_bin / "libthresher_nvtx.so").lexically_normal();
  if (fs::exists(tool)) return tool;
  throw io::Error(tool, "missing, so kernels would have no labels; build thresher where the CUDA toolkit is found");
}

std::shared_ptr<fs::path const> temporary_report() {
  std::string folder = fs::temp_directory_path() / "thresher-profile-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw io::Error(folder, io::errno_text());
  return {new fs::path(folder + "/profile.ncu-rep"), [folder](fs::path const* report) {
            std::error_code ignored;
            fs::remove_all(folder, ignored);
            delete report;
          }};
}

std::string metrics_to_collect() {
  Words names;
  for (MetricInfo const& info : all_metrics()) names.emplace_back(info.name);
  return fmt::format("{}", fmt::join(names, ","));
}

}  // namespace

std::vector<Kernel> read_profile(fs::path const& path, NcuOptions const& options) {
  if (fs::is_directory(path)) throw io::Error(path, "is a directory");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw io::Error(path, io::errno_text());
  bool const is_report = lowercase(path.extension().string()).starts_with(".ncu-rep");
  return rank_kernels(is_report ? import_report(path, options.ncu) : read_export(file, path, options.decimal_mark));
}

Collected collect(NcuOptions const& options, std::function<void(std::string const&)> const& echo) {
  auto const report = temporary_report();
  // The clocks are left alone, so the times are those of a real run.
  Words arguments{options.ncu, "--nvtx", "--clock-control", "none", "--metrics", metrics_to_collect(), "-o", *report};
  arguments.insert(arguments.end(), options.ncu_options.begin(), options.ncu_options.end());
  arguments.insert(arguments.end(), options.command.begin(), options.command.end());
  // Kokkos 3 knows only the second name.
  std::string const tool = label_tool();
  auto failure = run_ncu(arguments, {"KOKKOS_TOOLS_LIBS=" + tool, "KOKKOS_PROFILE_LIBRARY=" + tool}, echo);
  if (!failure && !fs::exists(*report)) failure = options.command.front() + " launched no CUDA kernel that ncu saw";
  return {report, failure};
}

}  // namespace thresher::profile
