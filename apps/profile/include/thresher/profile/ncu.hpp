#pragma once

// These functions run Nsight Compute's command line, and read profiles from files. Faults throw, with what to do about
// them.

#include <thresher/profile/kernels.hpp>

#include <filesystem>
#include <functional>
#include <memory>

namespace thresher::profile {

/// Says how a profile is to be collected and read.
struct NcuOptions {
  std::string ncu = "ncu";
  /// ncu runs this command, and gets these further arguments.
  std::vector<std::string> command;
  std::vector<std::string> ncu_options;
  /// This is '.', ',' or, to take it from the numbers, 0.
  char decimal_mark = 0;
};

/// Returns the ranked kernels of an export, or of an .ncu-rep file, which needs ncu.
std::vector<Kernel> read_profile(std::filesystem::path const& path, NcuOptions const& options);

/// Holds what a run under ncu has left.
struct Collected {
  /// The report and its temporary folder last as long as this pointer does.
  std::shared_ptr<std::filesystem::path const> report;
  /// Says why the run failed. There may be a report all the same.
  std::optional<std::string> failure;
};

/// Runs the command under ncu with the label tool attached. `echo` gets each line that it prints.
Collected collect(NcuOptions const& options, std::function<void(std::string const&)> const& echo);

}  // namespace thresher::profile
