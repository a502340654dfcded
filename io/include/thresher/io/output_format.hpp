#pragma once

// An output's name never lies about its format. A name with no ending, or one that means nothing, is always allowed.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>

namespace thresher::io {

/// Names the formats that an output's name can stand for.
enum class OutputFormat : std::uint8_t { hdf5, fits, clust, html, ncu_report, other };

/// Returns the format that the name's ending stands for, in any letter case. `other` is one that is never written.
std::optional<OutputFormat> format_named_by(std::filesystem::path const& path);

/// Reports a fault in how a job was asked for, rather than in a file.
struct MisleadingName : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Throws MisleadingName if the name stands for another format than `written`.
void require_honest_name(std::filesystem::path const& path, OutputFormat written);

}  // namespace thresher::io
