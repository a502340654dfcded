#include <thresher/io/events/batcher.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace thresher::io::events {
namespace {

template <class T>
std::span<T> array_at(std::span<std::byte> block, std::size_t position, std::int64_t size) {
  return {reinterpret_cast<T*>(block.data() + position), static_cast<std::size_t>(size)};
}

}  // namespace

EventBlock::Part const* EventBlock::part(std::size_t collection) const {
  auto const source = std::ranges::find(sources_, collection, &Source::index);
  return source == sources_.end() ? nullptr : &source->part;
}

std::int64_t EventBlock::stored_bytes() const {
  std::size_t bytes = 0;
  for (Source const& source : sources_) {
    for (Boundaries const& each : source.collection->boundaries) bytes += events_ * each.column.type().bytes;
    for (NumberType const type : source.collection->types) bytes += source.part.objects * type.bytes;
  }
  return static_cast<std::int64_t>(bytes);
}

void EventBlock::read(std::span<std::byte> block) const {
  for (Source const& source : sources_) {
    Collection const& collection = *source.collection;
    Part const& part = source.part;
    std::vector<std::int64_t> of_scalar(collection.is_scalar && collection.rows ? events_ + 1 : 0);
    std::iota(of_scalar.begin(), of_scalar.end(), 0);
    auto const offsets =
        collection.is_scalar ? std::span(of_scalar) : array_at<std::int64_t>(block, part.offsets, events_ + 1);
    std::int64_t const first_object = source.offsets.front();
    if (!collection.is_scalar) {
      std::ranges::transform(source.offsets, offsets.begin(),
                             [=](std::int64_t offset) { return offset - first_object; });
    }
    if (collection.rows) {
      std::vector<Rows::Target> targets(part.fields.size());
      for (std::size_t f = 0; f < targets.size(); ++f) targets[f] = {part.types[f], block.data() + part.fields[f]};
      collection.rows->read(first_event_, offsets, targets);
    } else {
      read_columns(source, block);
    }
  }
}

void EventBlock::read_columns(Source const& source, std::span<std::byte> block) const {
  check_other_boundaries(source);
  Part const& part = source.part;
  for (std::size_t f = 0; f < part.fields.size() && part.objects > 0; ++f) {
    Field const& field = source.collection->fields[f];
    std::int64_t const first = source.origins[field.boundaries] + source.offsets.front();
    with_type(part.types[f],
              [&]<class T>(T /*type*/) { field.values.read(first, array_at<T>(block, part.fields[f], part.objects)); });
  }
}

void EventBlock::check_other_boundaries(Source const& source) const {
  auto const& all = source.collection->boundaries;
  std::vector<std::int64_t> ends(all.size() > 1 ? events_ : 0);
  for (std::size_t b = 1; b < all.size(); ++b) {
    bool const has_counts = all[b].kind == Boundaries::Kind::counts;
    all[b].column.read(first_event_ + (has_counts ? 0 : 1), std::span(ends));
    for (std::int64_t e = 0; e < events_; ++e) {
      if (ends[e] == source.offsets[e + 1] + (has_counts ? -source.offsets[e] : source.origins[b])) continue;
      throw Error(all[b].column.where(), fmt::format("disagrees with {} on the number of objects in event {}",
                                                     all.front().column.path(), first_event_ + e));
    }
  }
}

Batcher::Batcher(std::shared_ptr<EventTable const> table, std::vector<std::vector<NumberType>> const& types,
                 std::size_t block_bytes)
    : table_(std::move(table)), block_bytes_(static_cast<std::int64_t>(block_bytes)), end_event_(table_->events) {
  for (std::size_t c = 0; c < table_->collections.size(); ++c) {
    auto const& collection = table_->collections[c];
    if (!collection) continue;
    Stream& stream = streams_.emplace_back(Stream{&*collection, c, types.at(c), 0, {}});
    if (!collection->is_scalar) stream.cursor.emplace(*collection);
    stream.types.resize(collection->types.size());
    for (NumberType const type : stream.types) stream.object_bytes += static_cast<std::int64_t>(type.bytes);
  }
}

void Batcher::restrict_to(std::int64_t begin, std::int64_t end) {
  end_event_ = std::min(end, end_event_);
  while (next_event_ < std::min(begin, end_event_)) {
    std::int64_t const step = std::min<std::int64_t>(std::min(begin, end_event_) - next_event_, 1 << 16);
    for (Stream& stream : streams_) {
      if (!stream.cursor) continue;
      stream.cursor->peek(step);
      stream.cursor->advance(step);
    }
    next_event_ += step;
  }
}

void Batcher::check_rest() {
  for (Stream& stream : streams_) {
    if (stream.cursor && next_event_ > 0) stream.cursor->check_rest();
  }
}

std::int64_t Batcher::bytes_of(std::int64_t events) {
  std::int64_t bytes = 0;
  for (Stream& stream : streams_) {
    bytes += stream.cursor ? 0 : events * stream.object_bytes;
    if (!stream.cursor) continue;
    auto const offsets = stream.cursor->peek(events);
    bytes += std::ssize(std::as_bytes(offsets)) + (offsets.back() - offsets.front()) * stream.object_bytes;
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

std::optional<EventBlock> Batcher::next() {
  if (next_event_ >= end_event_) return std::nullopt;
  EventBlock block;
  block.table_ = table_;
  block.first_event_ = next_event_;
  block.events_ = events_that_fit();
  auto const place = [&](std::size_t bytes) {
    return std::exchange(block.bytes_, (block.bytes_ + bytes + 255) / 256 * 256);
  };

  for (Stream& stream : streams_) {
    EventBlock::Part const of_scalar{block.events_, 0, {}, stream.types};
    EventBlock::Source source{stream.collection, stream.index, of_scalar, {next_event_}, {0}};
    if (stream.cursor) {
      auto const offsets = stream.cursor->peek(block.events_);
      source.part.objects = offsets.back() - offsets.front();
      source.part.offsets = place(offsets.size_bytes());
      source.offsets.assign(offsets.begin(), offsets.end());
      source.origins = stream.cursor->origins();
      stream.cursor->advance(block.events_);
    }
    for (NumberType const type : stream.types) source.part.fields.push_back(place(source.part.objects * type.bytes));
    block.sources_.push_back(std::move(source));
  }
  next_event_ += block.events_;
  return block;
}

}  // namespace thresher::io::events
