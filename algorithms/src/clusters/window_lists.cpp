#include "clusters/window_lists.hpp"

#include <algorithm>
#include <new>

namespace thresher::detail {

void WindowLists::begin(Index frames, Tiling const& tiling, int area) {
  tiling_ = tiling;
  area_ = area;
  lists_.resize(std::max<std::size_t>(lists_.size(), frames * tiles()));
  for (List& list : lists_) {
    list.size = 0;
    list.failed = false;
  }
}

WindowLists::Room WindowLists::extend(Index frame, Index tile, int count) noexcept {
  List& list = lists_[frame * tiles() + tile];
  std::size_t const first = list.size;
  if (first + count > list.places.size()) {
    std::size_t const room = (first + count) * 3 / 2;
    try {
      list.windows.resize(room * area_);
      list.places.resize(room);
    } catch (std::bad_alloc const&) {
      list.failed = true;  // No exception may leave a kernel.
      return {};
    }
  }
  list.size += count;
  return {list.places.data() + first, list.windows.data() + first * area_};
}

void WindowLists::check() const {
  if (std::ranges::any_of(lists_, &List::failed)) throw std::bad_alloc();
}

void WindowLists::locate(Index frame, Place const* places, int count, double const** windows) const {
  // Where each column of tiles has come to.
  struct Cursor {
    List const* list;
    std::size_t next;
  };
  constexpr unsigned kept = 16;
  Cursor cursors[kept] = {};
  for (int c = 0; c < count; ++c) {
    unsigned const column = (places[c] & 0xFFFF) / tiling_.width;
    List const& list = lists_[frame * tiles() + Index{(places[c] >> 16) / tiling_.height} * tiling_.across + column];
    Cursor& cursor = cursors[column % kept];
    if (cursor.list != &list) {
      Place const* const first = list.places.data();
      cursor = {&list, static_cast<std::size_t>(std::lower_bound(first, first + list.size, places[c]) - first)};
    }
    windows[c] = list.windows.data() + cursor.next++ * area_;
  }
}

}  // namespace thresher::detail
