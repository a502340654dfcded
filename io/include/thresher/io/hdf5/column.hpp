#pragma once

#include <thresher/io/column.hpp>
#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::hdf5 {

/// Reads a one-dimensional dataset of numbers, whatever its type, byte order and storage.
class DatasetColumn : public Column {
 public:
  /// Where the dataset is one of plain bytes, they are taken as little-endian values of `meant`, if that is given.
  explicit DatasetColumn(Node const& dataset, std::optional<NumberType> meant = std::nullopt);

  std::string path() const override { return dataset_.path(); }
  std::string where() const override { return dataset_.where(); }
  std::string describe() const override { return storage_->describe(); }
  std::vector<std::filesystem::path> files() const override { return storage_->files(); }

 private:
  void fetch(std::int64_t first, std::span<std::byte> out) const override { storage_->read(first * stride_, out); }

  Node dataset_;
  std::shared_ptr<Storage const> storage_;
  /// So many elements of the dataset make one value.
  std::int64_t stride_ = 1;
};

}  // namespace thresher::io::hdf5
