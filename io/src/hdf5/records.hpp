#pragma once

#include <thresher/io/hdf5/storage.hpp>

#include <string>
#include <vector>

namespace thresher::io::hdf5 {

/// Describes a member of a compound type that holds one number.
struct Member {
  std::string name;
  Delivery delivery;
  std::size_t offset;
};

/// Lists those members. A type that is not compound has none.
std::vector<Member> members_of(Handle const& type);

/// Reads a compound dataset of [rows] or [rows, width]. Many threads may read at once.
class Records {
 public:
  explicit Records(Node const& dataset);

  std::vector<Member> const& members() const { return members_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t width() const { return width_; }
  std::size_t record_bytes() const { return record_bytes_; }
  Storage const& storage() const { return *storage_; }

  std::vector<std::byte> read(std::int64_t first_row, std::int64_t count) const;

 private:
  std::vector<Member> members_;
  std::int64_t rows_;
  std::int64_t width_;
  std::size_t record_bytes_;
  std::unique_ptr<Storage> storage_;
};

}  // namespace thresher::io::hdf5
