#pragma once

// These functions run Nsight Compute's command line, and read profiles from files. Faults throw, with what to do about
// them.

#include <thresher/profile/kernels.hpp>

#include <filesystem>
#include <functional>

namespace thresher::profile {

/// Says how a profile is to be read.
struct ReadOptions {
  std::string ncu = "ncu";
  /// This is '.', ',' or, to take it from the numbers, 0.
  char decimal_mark = 0;
};

/// Returns the ranked kernels of an export, or of an .ncu-rep file, which needs ncu.
std::vector<Kernel> read_profile(std::filesystem::path const& path, ReadOptions const& options);

/// Says what is to be run under ncu, and how.
struct CollectOptions {
  std::vector<std::string> command;
  /// ncu gets these further arguments.
  std::vector<std::string> ncu_options;
};

/// Runs a command under ncu with the label tool attached. Its report lasts as long as it does.
class Collection {
 public:
  /// `echo` gets each line that the command prints.
  Collection(std::string const& ncu, CollectOptions const& options,
             std::function<void(std::string const&)> const& echo);

  std::filesystem::path report() const { return folder_.path / "profile.ncu-rep"; }
  /// Says why the run failed. There may be a report all the same.
  std::optional<std::string> const& failure() const { return failure_; }

 private:
  struct TemporaryFolder {
    TemporaryFolder();
    TemporaryFolder(TemporaryFolder const&) = delete;
    TemporaryFolder& operator=(TemporaryFolder const&) = delete;
    ~TemporaryFolder();

    std::filesystem::path path;
  };

  TemporaryFolder folder_;
  std::optional<std::string> failure_;
};

}  // namespace thresher::profile
