#pragma once

#include <thresher/io/hdf5/node.hpp>
#include <thresher/io/numbers.hpp>

#include <optional>
#include <string>

namespace thresher::io::hdf5 {

Handle datatype(NumberType type);

/// Says how a dataset's numbers reach memory.
struct Delivery {
  NumberType type;
  Handle memory_type;
  bool as_stored = true;  // false for odd widths, which HDF5 widens
  bool is_boolean = false;
};

/// Returns nothing for a dataset of anything but numbers. Enumerations, and so booleans, count as their integers.
std::optional<Delivery> delivery_of(Node const& dataset);
std::optional<Delivery> delivery_of(Handle const& stored);
/// Does the same, but throws for a dataset of anything but numbers.
Delivery numbers_of(Node const& dataset);

Handle stored_type(Node const& dataset);

/// Makes a type of two reals called r and i, as h5py stores a complex number.
Handle complex_datatype(NumberType part, char const* real = "r", char const* imaginary = "i");

/// Returns the type that reads complex doubles from a dataset whose two members are named as real and imaginary parts.
std::optional<Handle> complex_delivery_of(Node const& dataset);

/// Returns a name such as "float32" or "compound".
std::string type_name(Node const& dataset);

}  // namespace thresher::io::hdf5
