#pragma once

#include "support/scratch_dir.hpp"

#include <thresher/io/hdf5/column.hpp>

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace thresher::tests {

/// The reference data, which CTest names in the environment.
inline std::filesystem::path data_dir() {
  char const* const named = std::getenv("THRESHER_DATA_DIR");
  return named == nullptr ? "../shared/data" : named;
}

template <class T>
std::vector<T> read_all(std::filesystem::path const& file, std::string const& dataset) {
  io::hdf5::DatasetColumn const column(io::hdf5::Node::open({file, dataset}));
  std::vector<T> values(column.size());
  column.read(0, std::span(values));
  return values;
}

}  // namespace thresher::tests
