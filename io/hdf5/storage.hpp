#pragma once

#include <thresher/io/hdf5/types.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::hdf5 {

/// The quickest way to the bytes of a one-dimensional dataset, from any number of threads.
class Storage {
 public:
  static std::unique_ptr<Storage> open(Node const& dataset, Delivery const& delivery);

  Storage(Storage const&) = delete;
  Storage& operator=(Storage const&) = delete;
  virtual ~Storage() = default;

  /// Fills `out` with the elements from `first` on.
  virtual void read(std::int64_t first, std::span<std::byte> out) const = 0;
  virtual std::string describe() const = 0;
  /// Every file that the bytes come from.
  virtual std::vector<std::filesystem::path> files() const { return {dataset_.physical_file()}; }

 protected:
  Storage(Node dataset, Delivery delivery) : dataset_(std::move(dataset)), delivery_(std::move(delivery)) {}

  Node const& dataset() const { return dataset_; }
  Delivery const& delivery() const { return delivery_; }
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(delivery_.type.bytes); }
  /// Leaves the work to HDF5, under its lock.
  void read_with_library(std::int64_t first, std::span<std::byte> out) const;

 private:
  Node dataset_;
  Delivery delivery_;
};

/// Whether the writer chose what unwritten elements read as. Otherwise they are the trace of an interrupted write.
bool has_own_fill_value(hid_t creation_properties);

}  // namespace thresher::io::hdf5
