#pragma once

// These types hold what a TTree's record says of its branches. They point into that record.

#include "root/tree/objects.hpp"

namespace thresher::io::root {

/// Describes a TLeaf.
struct BranchLeaf {
  std::byte const* identity;
  /// This is its class, such as TLeafF.
  std::string_view type;
  Named named;
  std::int64_t length = 0;
  bool is_unsigned = false;
  /// This is the identity of the leaf that counts its values, or null.
  std::byte const* counter = nullptr;
};

/// Describes a TBranch, or a branch of a class that derives from it.
struct Branch {
  /// Says where a basket is, which is either in the file or inside the tree's record.
  struct Basket {
    std::int64_t first_entry;
    std::int64_t entries;
    std::int64_t position;
    std::int64_t stored_bytes;
    Cursor embedded{};
  };

  /// A TBranchElement holds an object, or one member of a class.
  struct Element {
    std::string_view class_name{};
    std::uint32_t checksum = 0;
    int class_version = 0;
    /// This is negative for a whole object.
    int member = 0;
    int role = 0;
    /// This is ROOT's code for the member's type.
    int code = 0;
  };

  /// Lists the baskets that have entries. They follow each other from entry 0 on.
  std::vector<Basket> baskets(Record const& record) const;

  std::string_view type{};
  std::string_view name{};
  /// This has the names of its parents too, joined with dots.
  std::string path{};
  bool has_branches = false;
  bool is_in_other_file = false;
  std::int64_t entries = 0;
  /// By its own account, its baskets grow by this factor when they are decoded.
  double expansion = 1;
  std::vector<BranchLeaf> leaves{};
  Element element{};

  // Most branches are never read, so their baskets are listed only on demand.
  int version = 0;
  std::int64_t written_baskets = 0;
  std::int64_t table_length = 0;
  Cursor tables{};
};

/// Describes a TTree, with its branches of all levels in one list.
struct TreeHeader {
  TreeHeader(Record const& record, std::string_view type);

  std::int64_t entries = 0;
  std::vector<Branch> branches;
};

}  // namespace thresher::io::root
