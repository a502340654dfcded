#pragma once

#include <thresher/io/hdf5/box.hpp>
#include <thresher/io/hdf5/types.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::hdf5 {

/// What to make of data that is seen never to have been written.
enum class Unwritten : std::uint8_t {
  refuse,    // unless the dataset has a fill value of its own
  all_ones,  // every bit set
};

/// The quickest way to the bytes of a dataset of one to three dimensions, from any number of threads.
class Storage {
 public:
  static constexpr std::int64_t max_size = std::int64_t{1} << 48;

  /// `depth` counts the virtual datasets that led here.
  static std::unique_ptr<Storage> open(Node const& dataset, Delivery const& delivery,
                                       Unwritten unwritten = Unwritten::refuse, int depth = 0);

  Storage(Storage const&) = delete;
  Storage& operator=(Storage const&) = delete;
  virtual ~Storage() = default;

  /// Fills `out` with the elements from `first` on, which must start and end at multiples of `grain`.
  virtual void read(std::int64_t first, std::span<std::byte> out) const = 0;
  virtual std::int64_t grain() const { return shape_.per_slice(); }
  virtual std::string describe() const = 0;
  /// The start and size of each box within a slice that has its own sources, and can be unwritten alone.
  virtual std::vector<std::pair<Triple, Triple>> modules() const { return {}; }
  /// Every file that the bytes come from.
  virtual std::vector<std::filesystem::path> files() const { return {dataset_.physical_file()}; }

 protected:
  Storage(Node dataset, Delivery delivery, Unwritten unwritten);

  Node const& dataset() const { return dataset_; }
  Delivery const& delivery() const { return delivery_; }
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(delivery_.type.bytes); }
  Triple const& shape() const { return shape_; }
  Unwritten unwritten() const { return unwritten_; }
  /// Sets every bit, or throws `refusal`.
  void fill_unwritten(std::span<std::byte> out, std::string const& refusal) const;
  /// Leaves the work to HDF5, under its lock.
  void read_with_library(std::int64_t first, std::span<std::byte> out) const;

 private:
  Node dataset_;
  Delivery delivery_;
  Unwritten unwritten_;
  Triple shape_;
};

inline std::array<hsize_t, 3> as_dimensions(Triple const& t) {
  return {static_cast<hsize_t>(t.slice), static_cast<hsize_t>(t.row), static_cast<hsize_t>(t.column)};
}

/// Whether the writer chose what unwritten elements read as. Otherwise they are the trace of an interrupted write.
bool has_own_fill_value(hid_t creation_properties);

}  // namespace thresher::io::hdf5
