#pragma once

#include <thresher/analysis/definition.hpp>

namespace thresher::analysis {

/// Reads CMS's list of good luminosity blocks, {"RUN": [[first, last], ...], ...}, as one of a program's tables.
std::vector<std::uint64_t> read_luminosity(std::filesystem::path const& path, ReadFile const& read);

}  // namespace thresher::analysis
