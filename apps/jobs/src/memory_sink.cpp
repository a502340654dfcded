#include <thresher/jobs/memory_sink.hpp>
#include <thresher/jobs/result_block.hpp>

#include <bit>

namespace thresher::jobs {
namespace {

ResultBlock& block_of(Array const& column) { return *static_cast<ResultBlock*>(column.owner.get()); }

}  // namespace

Array& MemorySink::column(std::string const& name, NumberType type, Array::Shape const& shape) {
  auto const [entry, is_new] = joined_.try_emplace(name, nullptr, type, shape);
  Array& whole = entry->second;
  if (!is_new) return whole;
  whole.owner = std::make_shared<ResultBlock>();
  // The first piece may be unlike the others, so the guess has a limit.
  double const expected = std::min(1.125 * pieces_ * static_cast<double>(whole.bytes()), 0x1p30);
  if (pieces_ > 0) block_of(whole).resize(static_cast<std::int64_t>(expected));
  whole.shape.front() = 0;
  return whole;
}

Array MemorySink::extend(std::string const& name, NumberType type, Array::Shape const& shape) {
  workers_.wait();
  Array& whole = column(name, type, shape);
  std::int64_t const used = whole.bytes();
  whole.shape.front() += shape.front();
  // A column that grows again may do so often, which must not copy it each time.
  block_of(whole).resize(used == 0 ? whole.bytes()
                                   : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(whole.bytes())));
  whole.data = block_of(whole).data();
  return {block_of(whole).data() + used, type, shape};
}

void MemorySink::take(Columns const& columns) {
  for (auto const& [name, piece] : columns) {
    Array& whole = column(name, piece.type, piece.shape);
    block_of(whole).append(whole.bytes(), piece, workers_);
    whole.data = block_of(whole).data();
    whole.shape.front() += piece.shape.front();
  }
}

void MemorySink::finish(Totals const& /*totals*/) {
  workers_.wait();
  for (auto& [name, whole] : joined_) {
    block_of(whole).resize(whole.bytes());
    whole.data = block_of(whole).data();
  }
}

}  // namespace thresher::jobs
