#pragma once

// These functions say what an output records about a result, whatever its format.

#include "sht/task.hpp"

#include <thresher/io/fits/file.hpp>

namespace thresher::jobs {

/// A fact has one name as an attribute in HDF5, and another as a key in FITS.
struct SkyFact {
  char const* attribute;
  char const* key;
  io::fits::KeyValue value;
};

std::vector<SkyFact> facts_of(SkyTask const& task, SkyNotes const& notes, SkyResult const& result);
/// Returns the unit of each map, row of a_lm or spectrum.
std::vector<std::string> row_units(SkyTask const& task, SkyNotes const& notes);

}  // namespace thresher::jobs
