#pragma once

// An analysis's columns and skim as datasets.

#include "analysis/runner.hpp"

namespace thresher::jobs::analysis {

using Append = std::function<void(std::string const& path, NumberType type, std::span<std::byte const> values)>;

/// Starts every dataset, and returns what continues them. Keeps a reference to `compiled`.
TableSink table_sink(Compiled const& compiled, Append append);

/// As `ak.from_buffers` takes it.
std::string form_of(Compiled::Table const& skim, detail::Program const& program);

}  // namespace thresher::jobs::analysis
