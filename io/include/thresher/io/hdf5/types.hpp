#pragma once

#include <thresher/io/hdf5/node.hpp>
#include <thresher/io/numbers.hpp>

#include <optional>
#include <string>

namespace thresher::io::hdf5 {

Handle datatype(NumberType type);

/// How a dataset's numbers reach memory.
struct Delivery {
  NumberType type;
  Handle memory_type;
  bool as_stored = true;  // false for odd widths, which HDF5 widens
  bool is_boolean = false;
};

/// Empty for a dataset of anything but numbers. Enumerations, and so booleans, count as their integers.
std::optional<Delivery> delivery_of(Node const& dataset);
std::optional<Delivery> delivery_of(Handle const& stored);

Handle stored_type(Node const& dataset);

/// Two reals called r and i, as h5py stores a complex number.
Handle complex_datatype(NumberType part, char const* real = "r", char const* imaginary = "i");

/// To complex doubles, for a dataset of two members that are named as real and imaginary parts.
std::optional<Handle> complex_delivery_of(Node const& dataset);

/// Such as "float32" or "compound".
std::string type_name(Node const& dataset);

}  // namespace thresher::io::hdf5
