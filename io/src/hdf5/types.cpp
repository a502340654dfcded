#include <thresher/core/letter_case.hpp>
#include <thresher/io/hdf5/types.hpp>

#include <bit>
#include <map>
#include <memory>

namespace thresher::io::hdf5 {

using Kind = NumberType::Kind;

Delivery numbers_of(Node const& dataset) {
  if (auto delivery = delivery_of(dataset)) return std::move(*delivery);
  throw Error(dataset.where(), "holds " + type_name(dataset) + " values, but plain numbers are needed");
}

Handle stored_type(Node const& dataset) {
  Lock const lock;
  return Handle(check(H5Dget_type(dataset.id()), dataset.where(), "cannot be read"));
}

Handle datatype(NumberType type) {
  Lock const lock;
  Handle result;
  if (type.boolean) {
    result = Handle(H5Tenum_create(H5T_NATIVE_INT8));  // as h5py has it
    for (std::int8_t const value : {0, 1}) H5Tenum_insert(result, value == 0 ? "FALSE" : "TRUE", &value);
    return result;
  }
  if (type.kind == Kind::real) {
    result = Handle(H5Tcopy(type.bytes == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT));
    if (type.bytes == 2) {
      H5Tset_fields(result, 15, 10, 5, 0, 10);
      H5Tset_ebias(result, 15);
    }
  } else {
    result = Handle(H5Tcopy(type.kind == Kind::signed_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64));
  }
  H5Tset_size(result, type.bytes);
  if (type.swapped) H5Tset_order(result, std::endian::native == std::endian::little ? H5T_ORDER_BE : H5T_ORDER_LE);
  return result;
}

std::optional<Delivery> delivery_of(Node const& dataset) { return delivery_of(stored_type(dataset)); }

std::optional<Delivery> delivery_of(Handle const& stored) {
  Lock const lock;
  // PyTables stores its booleans in this way.
  if (H5Tget_class(stored) == H5T_BITFIELD && H5Tget_size(stored) == 1)
    return Delivery{NumberType::of<std::uint8_t>(), stored, true, true};
  Handle const number = H5Tget_class(stored) == H5T_ENUM ? Handle(H5Tget_super(stored)) : stored;
  H5T_class_t const family = H5Tget_class(number);
  if (family != H5T_INTEGER && family != H5T_FLOAT) return std::nullopt;

  NumberType type{Kind::real, H5Tget_size(number), H5Tget_order(number) != H5Tget_order(H5T_NATIVE_INT)};
  if (family == H5T_INTEGER) {
    type.kind = H5Tget_sign(number) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer;
  }
  if (NumberType::named(type.name()) && H5Tequal(number, datatype(type)) > 0) {
    bool const is_boolean = H5Tget_class(stored) == H5T_ENUM && H5Tget_member_index(stored, "TRUE") >= 0;
    if (is_boolean) type.kind = Kind::unsigned_integer;
    return Delivery{type, stored, true, is_boolean && type.bytes == 1};
  }
  NumberType const wide{type.kind, 8};
  return Delivery{wide, datatype(wide), false};
}

Handle complex_datatype(NumberType part, char const* real, char const* imaginary) {
  Lock const lock;
  Handle result(H5Tcreate(H5T_COMPOUND, 2 * part.bytes));
  H5Tinsert(result, real, 0, datatype(part));
  H5Tinsert(result, imaginary, part.bytes, datatype(part));
  return result;
}

std::optional<Handle> complex_delivery_of(Node const& dataset) {
  Lock const lock;
  Handle const stored = stored_type(dataset);
  if (H5Tget_class(stored) != H5T_COMPOUND || H5Tget_nmembers(stored) != 2) return std::nullopt;
  std::map<char, std::string> by_initial;
  for (unsigned member = 0; member < 2; ++member) {
    std::unique_ptr<char, decltype(&H5free_memory)> const name(H5Tget_member_name(stored, member), H5free_memory);
    if (name && H5Tget_member_class(stored, member) == H5T_FLOAT) by_initial[lowercase(name.get())[0]] = name.get();
  }
  if (!by_initial.contains('r') || !by_initial.contains('i')) return std::nullopt;
  return complex_datatype(NumberType::of<double>(), by_initial['r'].c_str(), by_initial['i'].c_str());
}

std::string type_name(Node const& dataset) {
  Lock const lock;
  if (auto const delivery = delivery_of(dataset)) {
    return (delivery->as_stored ? "" : "widened to ") + delivery->type.name();
  }
  switch (H5Tget_class(stored_type(dataset))) {
    case H5T_STRING:
      return "text";
    case H5T_COMPOUND:
      return "compound";
    case H5T_VLEN:
      return "variable-length";
    default:
      return "non-numeric";
  }
}

}  // namespace thresher::io::hdf5
