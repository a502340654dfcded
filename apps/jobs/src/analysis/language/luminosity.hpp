#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace thresher::jobs::analysis {

/// CMS's list of good luminosity blocks, {"RUN": [[first, last], ...], ...}, as one of a program's tables.
std::vector<std::uint64_t> read_luminosity(std::filesystem::path const& path);

}  // namespace thresher::jobs::analysis
