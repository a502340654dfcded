#include "events/batcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace thresher::io::events {
namespace {

template <class T>
std::span<T> array_at(std::span<std::byte> block, std::size_t position, std::int64_t size) {
  return {reinterpret_cast<T*>(block.data() + position), static_cast<std::size_t>(size)};
}

/// Reads one collection's part of a block.
struct PartReader {
  void read(std::span<std::byte> block) const {
    std::vector<std::int64_t> of_scalar(collection->is_scalar && collection->rows ? events + 1 : 0);
    std::iota(of_scalar.begin(), of_scalar.end(), 0);
    auto const own =
        collection->is_scalar ? std::span(of_scalar) : array_at<std::int64_t>(block, part.offsets, events + 1);
    if (!collection->is_scalar) copy_offsets(pages, first_event, own);
    if (collection->rows) {
      std::vector<RowReader::Target> targets(part.fields.size());
      for (std::size_t f = 0; f < targets.size(); ++f) targets[f] = {part.types[f], block.data() + part.fields[f]};
      return collection->rows->read(first_event, own, targets);
    }
    check_other_boundaries(own);
    for (std::size_t f = 0; f < part.fields.size() && part.objects > 0; ++f) {
      Field const& field = collection->fields[f];
      with_type(part.types[f], [&]<class T>(T /*type*/) {
        field.values->read(origins[field.boundaries] + first_object, array_at<T>(block, part.fields[f], part.objects));
      });
    }
  }

  void check_other_boundaries(std::span<std::int64_t const> offsets) const {
    auto const& all = collection->boundaries;
    std::vector<std::int64_t> ends(all.size() > 1 ? events : 0);
    for (std::size_t b = 1; b < all.size(); ++b) {
      bool const has_counts = all[b].kind == Boundaries::Kind::counts;
      all[b].column->read(first_event + (has_counts ? 0 : 1), std::span(ends));
      for (std::int64_t e = 0; e < events; ++e) {
        if (ends[e] == offsets[e + 1] + (has_counts ? -offsets[e] : origins[b] + first_object)) continue;
        throw Error(all[b].column->where(), fmt::format("disagrees with {} on the number of objects in event {}",
                                                        all.front().column->path(), first_event + e));
      }
    }
  }

  std::int64_t stored_bytes() const {
    std::size_t bytes = 0;
    for (Boundaries const& each : collection->boundaries) bytes += events * each.column->type().bytes;
    for (NumberType const type : collection->types) bytes += part.objects * type.bytes;
    return static_cast<std::int64_t>(bytes);
  }

  Collection const* collection;
  std::int64_t first_event;
  std::int64_t events;
  Block::Part part;
  std::int64_t first_object;
  std::vector<std::int64_t> origins;
  std::vector<OffsetPage> pages{};
};

}  // namespace

Batcher::Batcher(EventTable table, std::int64_t begin, std::int64_t end, std::size_t block_bytes)
    : table_(std::make_shared<EventTable const>(std::move(table))),
      block_bytes_(static_cast<std::int64_t>(block_bytes)),
      end_event_(end - table_->first_event) {
  for (std::size_t c = 0; c < table_->collections.size(); ++c) {
    auto const& collection = table_->collections[c];
    if (!collection) continue;
    Progress& own = collections_.emplace_back(&*collection, c);
    if (!collection->is_scalar) own.cursor.emplace(*collection, end_event_, workers_);
    for (NumberType const type : own.collection->wanted_types)
      own.object_bytes += static_cast<std::int64_t>(type.bytes);
  }
  while (std::int64_t const step = std::min<std::int64_t>(begin - table_->first_event - next_event_, 1 << 16)) {
    next_event_ += step;
    for (Progress& own : collections_) {
      if (own.cursor) own.cursor->advance(next_event_);
    }
  }
}

void Batcher::check_rest() {
  for (Progress& own : collections_) {
    if (own.cursor && next_event_ > 0) own.cursor->check_rest();
  }
}

std::int64_t Batcher::bytes_of(std::int64_t events) {
  std::int64_t bytes = 0;
  for (Progress& own : collections_) {
    bytes += own.cursor ? 0 : events * own.object_bytes;
    if (!own.cursor) continue;
    std::int64_t const objects = own.cursor->offset_of(next_event_ + events) - own.cursor->offset_of(next_event_);
    bytes += 8 * (events + 1) + objects * own.object_bytes;
  }
  return bytes;
}

std::int64_t Batcher::events_that_fit() {
  std::int64_t const left = std::min(end_event_ - next_event_, max_events);
  std::int64_t fits = 1;
  while (2 * fits <= left && bytes_of(2 * fits) <= block_bytes_) fits *= 2;
  for (std::int64_t step = fits / 2; step > 0; step /= 2) {
    if (fits + step <= left && bytes_of(fits + step) <= block_bytes_) fits += step;
  }
  return fits;
}

std::optional<PlannedBlock> Batcher::next() {
  if (next_event_ >= end_event_) return std::nullopt;
  PlannedBlock planned{{table_->first_event + next_event_, events_that_fit()}};
  Block& block = planned.block;
  block.parts.resize(table_->collections.size());

  std::vector<PartReader> readers;
  for (Progress& own : collections_) {
    Block::Part const of_scalar{block.events, 0, {}, own.collection->wanted_types};
    PartReader reader{own.collection, next_event_, block.events, of_scalar, next_event_, {0}};
    Block::Part& part = reader.part;
    if (own.cursor) {
      reader.first_object = own.cursor->offset_of(next_event_);
      part.objects = own.cursor->offset_of(next_event_ + block.events) - reader.first_object;
      part.offsets = block.place(8 * (block.events + 1));
      reader.origins = own.cursor->origins();
      reader.pages = own.cursor->advance(next_event_ + block.events);
    }
    for (NumberType const type : part.types) part.fields.push_back(block.place(part.objects * type.bytes));
    block.parts[own.part] = part;
    planned.stored_bytes += reader.stored_bytes();
    readers.push_back(std::move(reader));
  }
  // The readers point into the table, so it must live as long as they do.
  planned.read = [table = table_, readers = std::move(readers)](std::span<std::byte> bytes) {
    for (PartReader const& reader : readers) reader.read(bytes);
  };
  next_event_ += block.events;
  return planned;
}

}  // namespace thresher::io::events
