#pragma once

// This function tells from a branch's description whether it holds numbers, and in what form.

#include "root/tree/baskets.hpp"

namespace thresher::io::root {

/// Says what a leaf holds.
struct LeafForm {
  /// A leaf that cannot be read has none.
  std::optional<EntryForm> entries{};
  bool is_list = false;
  /// For such a leaf, this names its type.
  std::string type{};
  /// It has a number or a list of them for each event, but they are stored in a way that cannot be read.
  bool has_numbers = false;
};

/// Returns one form for each leaf, or one for a whole branch that cannot be read. `member_types` is called only for
/// members whose code does not tell their type.
std::vector<LeafForm> forms_of(Branch const& branch, std::function<MemberTypes const&()> const& member_types);

}  // namespace thresher::io::root
