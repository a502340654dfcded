#pragma once

// These functions open the datasets that keep each event's objects together.

#include <thresher/io/events/collection.hpp>
#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::events {

bool is_variable_length(hdf5::Node const& dataset);

/// Lists the members of a padded dataset, or of a variable-length one of records. Any other has none.
std::vector<std::string> fields_of_rows(hdf5::Node const& dataset);

/// Lists the members of a compound dataset of [events]. Any other has none.
std::vector<std::string> scalars_of_records(hdf5::Node const& dataset);

/// Names a field: a dataset, or a member of its records.
struct StoredField {
  hdf5::Node dataset;
  std::string member;
};

/// Opens variable-length datasets, or a compound one of [events] or of [events, most objects] with a member `valid`.
Collection open_rows(Selection const& selection, std::span<StoredField const> fields);

}  // namespace thresher::io::events
