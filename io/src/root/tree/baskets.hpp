#pragma once

// A basket holds some entries of a branch one after the other, and then where each starts if their sizes vary.

#include "root/series.hpp"
#include "root/tree/branches.hpp"

namespace thresher::io::root {

/// Says how a leaf's values lie in the entries of its branch.
struct EntryForm {
  enum class Kind : std::uint8_t {
    fixed,    // Each entry has the same size.
    counted,  // An entry is any number of values.
    flagged,  // The same come after one byte, which says whether a member points to any.
    vector,   // The same come after the size of the entry, a version and their number.
  };

  Kind kind = Kind::fixed;
  NumberType type{};
  /// A fixed entry has this many values of the leaf, after `offset` bytes of other leaves, and `stride` bytes in all.
  std::int64_t length = 1;
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  /// TObject's bits are followed by the number of a process, in each entry whose object a reference points to.
  bool may_name_process = false;

  int header_bytes() const {
    return kind == Kind::vector ? events::StoredEvents::Sizes::vector_header : kind == Kind::flagged ? 1 : 0;
  }
};

/// `sizes_of` gives the sizes of a basket's lists, and is called only if the basket leaves them to their counter.
Decoded decode_basket(File const& file, Branch::Basket const& basket, EntryForm const& form,
                      std::function<std::vector<std::int64_t>()> const& sizes_of);

std::optional<Undecoded> inspect_basket(ByteSpan stored, Branch::Basket const& basket, EntryForm const& form);

}  // namespace thresher::io::root
