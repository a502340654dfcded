#pragma once

// The readers of maps, a_lm and spectra share these functions.

#include <thresher/io/hdf5/node.hpp>

#include <cstdint>
#include <filesystem>
#include <string>

namespace thresher::io::sky {

/// Names the formats in which sky data is read.
enum class Format : std::uint8_t { fits, hdf5, npy, other };

/// Goes by the file's signature, since users give these files any ending.
Format format_of(std::filesystem::path const& path);

/// Returns the name in lower case, with only its letters and digits, and without a unit in brackets.
std::string plain_name(std::string const& name);

/// These find an attribute of a dataset or else of its group, in any letter case. They return nothing if there is none.
std::string text_about(hdf5::Node const& dataset, std::string const& name);
std::optional<double> number_about(hdf5::Node const& dataset, std::string const& name);
std::optional<std::int64_t> integer_about(hdf5::Node const& dataset, std::string const& name);

}  // namespace thresher::io::sky
