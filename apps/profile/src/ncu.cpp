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

std::unique_ptr<Process> start_ncu(Words const& arguments, Words const& settings) {
  try {
    return std::make_unique<Process>(arguments, settings);
  } catch (std::system_error const& error) {
    throw std::runtime_error(
        fmt::format("cannot run {}: {}; install NVIDIA Nsight Compute, and put its ncu on PATH or name it with {}",
                    arguments.front(), error.what(), io::option_name("ncu")));
  }
}

/// Hands on each line that is not ncu's own. Returns why ncu failed, if it did.
std::optional<std::string> follow(Process& ncu, std::function<void(std::string const&)> const& take) {
  std::optional<std::string> first_error;
  bool forbidden = false;
  for (std::string line; std::getline(ncu.output(), line);) {
    if (contains(line, "ERR_NVGPUCTRPERM")) {
      forbidden = true;
    } else if (line.starts_with("==ERROR==")) {
      if (!first_error) first_error = trimmed(std::string_view(line).substr(9));
    } else if (!line.starts_with("==PROF==") && !contains(line, "with unmodified GPU clocks")) {
      take(line);
    }
  }
  int const status = ncu.wait();
  if (forbidden) {
    return "ncu may not read the GPU's counters (ERR_NVGPUCTRPERM); run as root, give the container --cap-add "
           "SYS_ADMIN, or have the driver loaded with NVreg_RestrictProfilingToAdminUsers=0. " +
           io::option_name("timings") + " needs no permission";
  }
  if (status == 0) return std::nullopt;
  return "ncu: " + first_error.value_or(fmt::format("it ended with status {}", status));
}

std::vector<Launch> import_report(fs::path const& path, std::string const& ncu) {
  std::stringstream csv;
  auto const process =
      start_ncu({ncu, "-i", fs::absolute(path), "--csv", "--page", "raw", "--print-units", "base"}, {"LC_ALL=C"});
  if (auto const failure = follow(*process, [&](std::string const& line) { csv << line << '\n'; })) {
    throw io::Error(path, *failure);
  }
  return read_export(csv, path, '.');
}

fs::path label_tool() {
  auto tool =
      (fs::read_symlink("/proc/self/exe").parent_path() / lib_from_bin / "libthresher_nvtx.so").lexically_normal();
  if (fs::exists(tool)) return tool;
  throw io::Error(tool, "missing, so kernels would have no labels; build thresher where the CUDA toolkit is found");
}

std::string metrics_to_collect() {
  Words names;
  for (MetricInfo const& info : all_metrics()) names.emplace_back(info.name);
  return fmt::format("{}", fmt::join(names, ","));
}

}  // namespace

std::vector<Kernel> read_profile(fs::path const& path, ReadOptions const& options) {
  if (fs::is_directory(path)) throw io::Error(path, "is a directory");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw io::Error(path, io::errno_text());
  bool const is_report = lowercase(path.extension().string()).starts_with(".ncu-rep");
  return rank_kernels(is_report ? import_report(path, options.ncu) : read_export(file, path, options.decimal_mark));
}

Collection::TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "thresher-profile-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw io::Error(name, io::errno_text());
  path = name;
}

Collection::TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Collection::Collection(std::string const& ncu, CollectOptions const& options,
                       std::function<void(std::string const&)> const& echo) {
  // The clocks are left alone, so the times are those of a real run.
  Words arguments{ncu, "--nvtx", "--clock-control", "none", "--metrics", metrics_to_collect(), "-o", report()};
  arguments.insert(arguments.end(), options.ncu_options.begin(), options.ncu_options.end());
  arguments.insert(arguments.end(), options.command.begin(), options.command.end());
  // Kokkos 3 knows only the second name.
  std::string const tool = label_tool();
  failure_ = follow(*start_ncu(arguments, {"KOKKOS_TOOLS_LIBS=" + tool, "KOKKOS_PROFILE_LIBRARY=" + tool}), echo);
  if (!failure_ && !fs::exists(report())) failure_ = options.command.front() + " launched no CUDA kernel that ncu saw";
}

}  // namespace thresher::profile
