#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace thresher::profile {

/// Says why a program could not be started.
struct CannotStart : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs a program without a shell, and returns its exit status, or 128 plus the signal that ended it. `settings` are
/// NAME=VALUE, on top of this process's environment. `take` gets each line of its standard output and error. If that
/// throws, the program is ended.
int run_process(std::vector<std::string> arguments, std::vector<std::string> settings,
                std::function<void(std::string const&)> const& take);

}  // namespace thresher::profile
