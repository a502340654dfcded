#include "events/offset_cursor.hpp"

#include <thresher/io/events/container.hpp>

namespace thresher::io::events {

std::vector<std::int64_t> Container::counts(std::size_t leaf, std::int64_t first, std::int64_t most) const try {
  bool const is_list = leaves_[leaf].kind == Leaf::Kind::list || leaves_[leaf].kind == Leaf::Kind::empty_list;
  Collection const column =
      open({.name = "", .is_scalar = !is_list, .leaves = {leaf}, .field_count = is_list ? 0U : 1U});
  if (first < 0 || first >= column.events || (!is_list && column.fields.empty())) return {};
  std::vector<std::int64_t> counts(std::min(most, column.events - first));
  if (!is_list) {
    column.fields.front().values->read(first, std::span(counts));
    return counts;
  }
  Workers workers(1);
  OffsetCursor cursor(column, first + std::ssize(counts), workers);
  cursor.advance(first);
  std::vector<std::int64_t> offsets(counts.size() + 1);
  copy_offsets(cursor.advance(first + std::ssize(counts)), first, offsets);
  std::ranges::transform(std::span(offsets).subspan(1), offsets, counts.begin(), std::minus{});
  return counts;
} catch (Error const&) {
  return {};  // A fault in a column is reported when an analysis uses it.
}

}  // namespace thresher::io::events
