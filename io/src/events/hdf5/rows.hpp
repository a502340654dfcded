#pragma once

// These functions open the datasets that keep each event's objects together.

#include <thresher/io/events/collection.hpp>
#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::events {

bool is_variable_length(hdf5::Node const& dataset);

/// Lists the members of a padded dataset, or of a variable-length one of records. Any other has none.
std::vector<std::string> fields_of_rows(hdf5::Node const& dataset);

/// Opens a compound dataset of [events, most objects] with a member `valid`, or a variable-length one of records.
Collection open_rows(hdf5::Node const& dataset, std::vector<std::string> const& fields);

/// Opens a variable-length dataset of numbers for each field. With no `fields`, the first gives only the sizes.
Collection open_variable_length(std::vector<hdf5::Node> const& datasets, std::size_t fields);

/// Lists the members of a compound dataset of [events]. Any other has none.
std::vector<std::string> scalars_of_records(hdf5::Node const& dataset);
Collection open_record_scalar(hdf5::Node const& dataset, std::string const& member);

}  // namespace thresher::io::events
