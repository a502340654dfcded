#include "root/series.hpp"

#include <utility>

namespace thresher::io::root {

std::size_t Pieces::find(std::int64_t item) const {
  return std::ranges::upper_bound(list, item, {}, &Piece::first_item) - list.begin() - 1;
}

Series::Series(Reading& reading, Pieces pieces)
    : reading_(reading), pieces_(std::move(pieces)), slots_(pieces_.list.size()) {
  if (!slots_.empty() && (pieces_.items_per_event > 0 || reading.begin() == 0))
    furthest_ = static_cast<std::int64_t>(pieces_.find(reading.begin() * pieces_.items_per_event));
}

void Series::add_user(bool plans) {
  ++users_;
  is_planned_with_ = is_planned_with_ || plans;
}

bool Series::try_decode(std::size_t piece) {
  Slot& slot = slots_[piece];
  State expected = State::stored;
  if (slot.state != expected || !slot.state.compare_exchange_strong(expected, State::decoding)) return false;
  try {
    slot.decoded = std::make_unique<Decoded>(naming(pieces_.where, [&] { return pieces_.decode(piece); }));
    if (!slot.decoded->ends.empty()) slot.last_end = slot.decoded->ends.back();
  } catch (...) {
    slot.fault = std::current_exception();  // It counts only if the piece is needed.
  }
  slot.state = State::done;
  slot.state.notify_all();
  return true;
}

Series::Slot& Series::await(std::size_t piece) {
  std::int64_t seen = furthest_;
  while (std::cmp_less(seen, piece) && !furthest_.compare_exchange_weak(seen, static_cast<std::int64_t>(piece))) {
  }
  try_decode(piece);
  Slot& slot = slots_[piece];
  while (slot.state != State::done) {
    if (!reading_.help()) slot.state.wait(State::decoding);
  }
  if (slot.fault) std::rethrow_exception(slot.fault);
  return slot;
}

void Series::take(std::int64_t first, std::int64_t count, Use const& use) {
  if (count == 0) return;
  if (first < 0 || count < 0 || count > pieces_.items - first)
    throw Error(pieces_.where, "is damaged: it has fewer values than its events need");
  for (std::size_t piece = pieces_.find(first); count > 0; ++piece) {
    std::int64_t const start = pieces_.list[piece].first_item;
    std::int64_t const end = pieces_.end_of(piece);
    std::int64_t const here = std::min(count, end - first);
    Slot& slot = await(piece);
    // Damaged offsets could lead two blocks to the same items. Then one must not drop them under the other.
    std::int64_t const all = users_ * (end - start);
    if (slot.claimed.fetch_add(here) + here > all) throw Error(pieces_.where, "is damaged: its lists overlap");
    use(piece, *slot.decoded, first - start, here);
    if (slot.taken.fetch_add(here) + here == all) slot.decoded.reset();
    first += here;
    count -= here;
  }
}

std::int64_t Series::start_of(std::size_t piece) {
  bool const goes_on = piece > 0 && pieces_.list[piece - 1].cluster == pieces_.list[piece].cluster;
  return goes_on ? await(piece - 1).last_end : 0;
}

bool Series::decode_ahead() {
  std::int64_t const from = furthest_;
  if (from < 0) return false;
  // These limits on how far it looks keep the memory flat.
  std::size_t const least = is_planned_with_ ? 3 : 2;
  std::size_t const most = is_planned_with_ ? 256 : 2;
  auto const next = std::span(pieces_.list).subspan(from);
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < std::min(most, next.size()) && next[i].first_event < reading_.end(); ++i) {
    if (i >= least && (bytes > 512 << 10 || next[i].first_event - next[0].first_event > 1 << 18)) break;
    if (try_decode(from + i)) return true;
    bytes += next[i].stored_bytes;
  }
  return false;
}

Series& Reading::use(std::size_t number, bool plans) {
  auto found = series_.find(number);
  if (found == series_.end()) found = series_.try_emplace(number, *this, pieces_of_(number)).first;
  found->second.add_user(plans);
  return found->second;
}

void Reading::help_planner() {
  for (bool has_helped = true; has_helped;) {
    has_helped = false;
    for (auto& [number, series] : series_)
      has_helped = (series.is_planned_with_ && series.decode_ahead()) || has_helped;
  }
}

bool Reading::help() {
  return std::ranges::any_of(series_, [](auto& each) { return each.second.decode_ahead(); });
}

}  // namespace thresher::io::root
