#pragma once

#include <string>
#include <vector>

namespace thresher::jobs {

/// Lines on what a file holds and how it would be read. Needs no Runtime, and reads no data.
std::vector<std::string> describe_file(std::string const& input);

/// Lines on the build and its devices. Needs no Runtime.
std::vector<std::string> describe_platform();

}  // namespace thresher::jobs
