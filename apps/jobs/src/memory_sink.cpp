#include <thresher/jobs/memory_sink.hpp>
#include <thresher/jobs/result_block.hpp>

namespace thresher::jobs {
namespace {

ResultBlock& block_of(Array const& column) { return *static_cast<ResultBlock*>(column.owner.get()); }

}  // namespace

void MemorySink::take(Columns const& columns) {
  for (auto const& [name, piece] : columns) {
    auto const [entry, is_new] = joined_.try_emplace(name, nullptr, piece.type, piece.shape);
    Array& whole = entry->second;
    if (is_new) {
      whole.shape.front() = 0;
      whole.owner = std::make_shared<ResultBlock>();
    }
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
