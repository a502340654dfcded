#pragma once

// These functions write a report in each of its forms. Each takes the kernels as ranked.

#include <thresher/profile/diagnosis.hpp>

namespace thresher::profile {

/// Returns lines, which may hold a name's control characters.
std::vector<std::string> text_report(std::span<Kernel const> kernels);
std::string json_report(std::span<Kernel const> kernels);
/// Returns one page that needs no other file and no script.
std::string html_report(std::span<Kernel const> kernels, std::string const& title);
/// Returns that page's plots, where each point shows its kernel's rank and links to "#kRANK".
std::string rooflines(std::span<Kernel const> kernels);

/// Returns the value with its unit, or "-" if it is missing.
std::string format_value(std::optional<double> value, Kind kind);

/// Both tables have these columns before the kernel's name.
inline constexpr std::array ranking_columns{"#", "time", "share", "launches", "SM", "DRAM", "occupancy", "bound"};
using RankingRow = std::array<std::string, ranking_columns.size()>;
std::vector<RankingRow> ranking(std::span<Kernel const> kernels);

}  // namespace thresher::profile
