#pragma once

// An output's name never lies about its format. A name with no ending, or one that means nothing, is always allowed.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace thresher::io {

enum class OutputFormat : std::uint8_t { hdf5, fits, clust, html, ncu_report, other };

/// The format that the name's ending stands for, in any letter case. `other` is one that is never written.
std::optional<OutputFormat> format_named_by(std::filesystem::path const& path);

/// Throws std::invalid_argument if the name stands for another format than `written`.
void require_honest_name(std::filesystem::path const& path, OutputFormat written);

}  // namespace thresher::io
