#pragma once

// These functions find the files of an analysis, and what its samples' files say of themselves.

#include "events/record.hpp"

#include <thresher/io/events/catalogue.hpp>

namespace thresher::jobs {

/// Returns the start of a file that an analysis names, up to `most` bytes, and unpacked if gzip has packed it.
std::string read_named_file(std::filesystem::path const& path, std::size_t most);

/// Says whether an input is a fileset, by its name.
bool is_fileset(std::string const& input);

/// Lists the samples with the names of their inputs, or else one without a name that has the options' inputs.
std::vector<SampleRecord> list_samples(analysis::Definition const& definition, EventsOptions const& options);

/// Returns null unless this is a ROOT file with a Runs tree.
std::shared_ptr<io::events::Catalogue const> open_runs(std::string const& input);

/// Adds up the first of the columns with these keys that the tree has. Returns NaN if it has none.
double sum_in_runs(io::events::Catalogue const& runs, std::vector<std::string> const& keys);

}  // namespace thresher::jobs
