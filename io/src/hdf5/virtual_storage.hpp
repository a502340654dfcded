#pragma once

#include "hdf5/virtual_mappings.hpp"

#include <thresher/io/hdf5/storage.hpp>

#include <list>
#include <mutex>

namespace thresher::io::hdf5 {

/// Reads a virtual dataset from its sources' own storage, with few of them open at a time. HDF5 would keep them all
/// open, and give the fill value for any that it could not open or that was never written.
class VirtualStorage : public Storage {
 public:
  VirtualStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties,
                 Mappings mappings, int depth);

  std::string describe() const override;
  std::vector<std::filesystem::path> files() const override { return files_; }
  std::vector<Module> modules() const override { return modules_; }
  Stretches gaps() const override { return gaps_; }
  bool has_gaps_in_sources() const override { return has_gaps_in_sources_; }

 private:
  /// Holds the positions between a mapping's first element and its last.
  struct Reach {
    Stretch own;
    std::size_t mapping;
    std::int64_t furthest_end;  // of this and all that begin before it
  };

  /// Describes elements that follow each other both here and in a source.
  struct Piece {
    Stretch there;
    std::int64_t here;
  };

  void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const override;
  void find_modules();
  std::vector<std::size_t> mappings_in(Stretch wanted) const;
  /// `out` starts at element `first`, and the pieces lie close together in the source.
  void copy(Storage const& from, std::span<Piece const> pieces, std::int64_t first, std::span<std::byte> out,
            Holes& holes) const;
  void sort_unmapped(Stretch unmapped, Holes& holes) const;
  std::shared_ptr<Storage const> source(std::size_t index) const;

  Mappings mappings_;
  std::vector<Reach> reaches_;  // by their beginnings
  std::vector<std::filesystem::path> files_;
  std::vector<Module> modules_;
  std::int64_t frame_size_ = 1;
  Stretches mapped_;  // the places in a frame that any module covers
  Stretches gaps_;    // and the others
  int depth_;
  bool has_fill_value_;
  bool has_gaps_in_sources_ = false;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::size_t, std::shared_ptr<Storage const>>> open_;  // the latest first
};

}  // namespace thresher::io::hdf5
