#pragma once

#include <thresher/io/hdf5/storage.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace thresher::io::hdf5 {

/// A one-dimensional dataset of numbers, whatever its type, byte order and storage. Many threads may read at once.
class Column {
 public:
  /// Where the dataset is one of plain bytes, they are taken as little-endian values of `meant`, if that is given.
  explicit Column(Node const& dataset, std::optional<NumberType> meant = std::nullopt);

  std::int64_t size() const { return size_; }
  NumberType type() const { return type_; }
  bool is_boolean() const { return is_boolean_; }
  std::string const& path() const { return dataset_.path(); }
  std::string where() const { return dataset_.where(); }
  Storage const& storage() const { return *storage_; }

  /// Fills `out` from element `first` on. `T` is one that `with_type` knows; for an integer, a value
  /// that it cannot hold exactly is an error.
  template <class T>
  void read(std::int64_t first, std::span<T> out) const;

 private:
  Node dataset_;
  std::shared_ptr<Storage const> storage_;
  NumberType type_;
  bool is_boolean_ = false;
  std::int64_t size_ = 0;
  std::int64_t stride_ = 1;  // elements of the dataset in a value
};

}  // namespace thresher::io::hdf5
