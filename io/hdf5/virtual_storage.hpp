#pragma once

#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/hdf5/virtual_mappings.hpp>

#include <list>
#include <mutex>

namespace thresher::io::hdf5 {

/// Reads a virtual dataset from its sources' own storage, with few of them open at a time. HDF5 would keep them all
/// open, and give the fill value for any that it could not open or that was never written.
class VirtualStorage : public Storage {
 public:
  VirtualStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties,
                 int depth);

  void read(std::int64_t first, std::span<std::byte> out) const override;
  std::string describe() const override;
  std::vector<std::filesystem::path> files() const override { return files_; }
  std::vector<std::pair<Triple, Triple>> modules() const override;

 private:
  /// Slices that follow each other both here and in a source.
  struct Run {
    std::size_t mapping;
    Triple here;
    Triple there;
    Triple size;
  };

  std::vector<Run> runs_in(std::int64_t begin, std::int64_t end) const;
  std::shared_ptr<Storage const> source(std::size_t mapping) const;

  std::vector<Mapping> mappings_;
  std::vector<std::filesystem::path> files_;
  int depth_;
  bool has_fill_value_;
  bool resolved_ = true;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::size_t, std::shared_ptr<Storage const>>> open_;  // the latest first
};

}  // namespace thresher::io::hdf5
