#pragma once

// These functions give the lines that `thresher info` prints.

#include <string>
#include <vector>

namespace thresher::jobs {

/// Says what a file holds and how it would be read. Needs no Runtime, and reads no data.
std::vector<std::string> describe_file(std::string const& input);

/// Describes the build and its devices. Needs no Runtime.
std::vector<std::string> describe_platform();

}  // namespace thresher::jobs
