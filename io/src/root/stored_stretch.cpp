// This file chooses the stretches that a device decodes, and reads their pieces.

#include "root/stored_stretch.hpp"

#include <utility>

namespace thresher::io::root {
namespace {

using Cut = events::Container::Cut;

// A stretch becomes one block. It grows to this size, and a single cluster may be twice as large.
constexpr std::int64_t usual_events = 1 << 19;
constexpr std::int64_t usual_bytes = 192 << 20;
constexpr std::int64_t load_bytes = 4 << 20;

/// Lists the events at which all series start a cluster, or end.
std::vector<std::int64_t> common_starts(StoredTable const& stored) {
  std::optional<std::vector<std::int64_t>> common;
  for (auto const& [number, pieces] : stored.series) {
    if (pieces.items_per_event == 0) continue;  // These values follow the ends of their lists.
    std::vector<std::int64_t> own;
    for (std::size_t p = 0; p < pieces.list.size(); ++p) {
      if (p == 0 || pieces.list[p].cluster != pieces.list[p - 1].cluster) own.push_back(pieces.list[p].first_event);
    }
    own.push_back(pieces.items);
    if (common) std::erase_if(own, [&](std::int64_t event) { return !std::ranges::binary_search(*common, event); });
    common = std::move(own);
  }
  return common.value_or(std::vector<std::int64_t>{});
}

/// Names one piece of a stretch.
struct Wanted {
  std::size_t series;
  std::size_t number;
  Pieces::Piece const* piece;
};

std::vector<Wanted> wanted_for(StoredTable const& stored, std::int64_t begin, std::int64_t end) {
  std::vector<Wanted> wanted;
  for (auto const& [series, pieces] : stored.series) {
    auto const [first, last] = stored.pieces_of(series, begin, end);
    for (std::size_t number = first; number < last; ++number) wanted.push_back({series, number, &pieces.list[number]});
  }
  return wanted;
}

/// Returns what some events are expected to decode to, or nothing if they are not for a device.
std::optional<std::int64_t> expected_bytes(StoredTable const& stored, std::int64_t begin, std::int64_t end) {
  std::int64_t bytes = 0;
  for (Wanted const& own : wanted_for(stored, begin, end)) {
    std::int64_t const most = std::max(own.piece->stored_bytes, own.piece->expected_bytes);
    if (own.piece->position <= 0 || own.piece->stored_bytes <= 0 || most > events::StoredEvents::Piece::max_bytes)
      return std::nullopt;
    bytes += most;
  }
  return end - begin <= 2 * usual_events && bytes <= 2 * usual_bytes ? std::optional(bytes) : std::nullopt;
}

/// Reads a piece, and looks at it. A fault is left for the host's reader to find again, and to name.
std::optional<Undecoded> fetch(StoredTable const& stored, Wanted const& own, std::span<std::byte> to) try {
  stored.file->read(own.piece->position, to);
  return stored.series.at(own.series).inspect(own.number, to);
} catch (std::runtime_error const&) {
  return std::nullopt;
}

/// Tries the largest piece, so that a file with another compression is not read twice.
bool suits_device(StoredTable const& stored, std::vector<Wanted> const& wanted) {
  auto const largest = std::ranges::max_element(wanted, {}, [](Wanted const& own) { return own.piece->stored_bytes; });
  return largest != wanted.end() && fetch(stored, *largest, Buffer(largest->piece->stored_bytes).span());
}

void add_loads(std::shared_ptr<StoredTable const> const& stored, Cut& cut) {
  std::vector<Wanted> wanted = wanted_for(*stored, cut.begin, cut.end);
  std::ranges::sort(wanted, {}, [](Wanted const& own) { return own.piece->position; });
  // Each reader fills other entries of this, and none adds any.
  auto const inspected = std::make_shared<Inspected>();
  for (Wanted const& own : wanted) inspected->try_emplace({own.series, own.number});
  std::int64_t before = 0;
  for (auto next = wanted.begin(); next != wanted.end();) {
    std::vector<Wanted> some;
    std::int64_t bytes = 0;
    for (; next != wanted.end() && (some.empty() || bytes + next->piece->stored_bytes <= load_bytes); ++next)
      bytes += some.emplace_back(*next).piece->stored_bytes;
    auto read = [stored, inspected, before, some = std::move(some)](std::span<std::byte> all) {
      std::int64_t done = 0;
      for (Wanted const& own : some) {
        auto& found = inspected->at({own.series, own.number});
        found = fetch(*stored, own, all.subspan(done, own.piece->stored_bytes));
        if (found) found->piece.from += before + done;
        done += own.piece->stored_bytes;
      }
    };
    cut.stretch.loads.push_back({static_cast<std::size_t>(bytes), std::move(read)});
    before += bytes;
  }
  cut.stretch.pieces = std::ssize(wanted);
  cut.stretch.describe = [=, begin = cut.begin, end = cut.end]() -> std::optional<events::StoredEvents> {
    try {
      return lay_out(*stored, begin, end, *inspected);
    } catch (Fault const&) {
      return std::nullopt;
    }
  };
}

}  // namespace

std::pair<std::size_t, std::size_t> StoredTable::pieces_of(std::size_t number, std::int64_t begin,
                                                           std::int64_t end) const {
  auto const& list = series.at(number).list;
  auto const find = [&](std::int64_t event) {
    return std::ranges::lower_bound(list, event, {}, &Pieces::Piece::first_event) - list.begin();
  };
  return {find(begin), find(end)};
}

std::vector<Cut> cut_for_device(std::shared_ptr<StoredTable const> const& stored, std::int64_t begin,
                                std::int64_t end) {
  std::vector<std::int64_t> const all = common_starts(*stored);
  std::vector<std::int64_t> starts = all;
  std::erase_if(starts, [&](std::int64_t event) { return event <= begin || event >= end; });
  starts.push_back(end);
  std::vector<Cut> cuts;
  std::int64_t from = begin;
  for (std::int64_t const to : starts) {
    bool const is_whole = std::ranges::binary_search(all, from) && std::ranges::binary_search(all, to);
    std::int64_t const bytes = is_whole ? expected_bytes(*stored, from, to).value_or(0) : 0;
    std::int64_t const before = cuts.empty() ? 0 : cuts.back().stretch.expected_bytes;
    bool const joins = !cuts.empty() && (bytes > 0) == (before > 0) &&
                       (bytes == 0 || (to - cuts.back().begin <= usual_events && before + bytes <= usual_bytes));
    if (!joins) cuts.push_back({from, to});
    cuts.back().end = from = to;
    cuts.back().stretch.expected_bytes += bytes;
  }
  bool is_tried = false;
  for (Cut& cut : cuts) {
    if (cut.stretch.expected_bytes == 0) continue;
    if (!std::exchange(is_tried, true) && !suits_device(*stored, wanted_for(*stored, cut.begin, cut.end))) return {};
    add_loads(stored, cut);
  }
  return cuts;
}

}  // namespace thresher::io::root
