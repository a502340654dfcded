#pragma once

#include <thresher/core/detail/tile_chain.hpp>
#include <thresher/jagged/detail/object_kernel.hpp>

namespace thresher::detail {

/// Says where a filter leaves its result. `total` may be null.
struct Filtered {
  Index* offsets;
  Index* index;
  Index* total = nullptr;
};

/// Filters by a bit for each object. The bits before an offset give the new offset.
template <class Exec>
class Marks {
 public:
  Marks(Exec const& exec, Index capacity);

  Index capacity() const { return capacity_; }

  /// Keeps the objects for which keep(event, object) holds. Those of a flat span come out as one list.
  template <class Keep>
  void filter(Exec const& exec, std::string const& label, Span lists, Keep const& keep, Filtered out,
              bool finds_events = true) {
    require(lists.objects <= capacity_, label, ": ", lists.objects, " elements, but the workspace was made for ",
            capacity_);
    visit_objects<true>(exec, label, lists, keep, finds_events, {words_.data(), counts_.data()});
    list(exec, lists, out);
  }

  /// `sizes` may be the start of `offsets`.
  void scan(Exec const& exec, Vector<Index const, Exec> const& sizes, Vector<Index, Exec> const& offsets);

 private:
  void list(Exec const& exec, Span lists, Filtered out);

  Index capacity_;
  Vector<std::uint32_t, Exec> words_;
  Vector<std::int32_t, Exec> counts_;
  Vector<Index, Exec> positions_;
  ChainStorage<Exec> chain_;
};

}  // namespace thresher::detail
