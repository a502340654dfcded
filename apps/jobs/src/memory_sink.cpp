// Getting fresh pages takes far longer than copying into them. So a long column asks for huge pages, and several
// threads copy into those at once.

#include <thresher/jobs/memory_sink.hpp>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace thresher::jobs {
namespace {

constexpr std::int64_t huge_page = 2 << 20;

/// Holds one column. It grows by realloc, which moves a large block's pages instead of copying them.
class GrowingBlock : public engine::Interface {
 public:
  ~GrowingBlock() override { std::free(data_); }

  std::byte* data() const { return data_; }

  void resize(std::int64_t bytes) {
    void* const moved = std::realloc(data_, std::max<std::int64_t>(bytes, 1));
    if (moved == nullptr) throw std::bad_alloc();
    data_ = static_cast<std::byte*>(moved);
    capacity_ = bytes;
    if (bytes <= huge_page) return;
    // The advice must cover the whole block, or else realloc can no longer move it.
    std::size_t const before = reinterpret_cast<std::uintptr_t>(data_) % ::sysconf(_SC_PAGESIZE);
    ::madvise(data_ - before, before + ::malloc_usable_size(data_), MADV_HUGEPAGE);
  }

  /// If `more` has an owner, the workers may still be copying it when this returns.
  void append(std::int64_t used, Array const& more, Workers& workers) {
    std::int64_t const end = used + more.bytes();
    if (data_ == nullptr || end > capacity_) {
      workers.wait();
      // Room that is never touched costs nothing.
      resize(end > huge_page ? std::max(2 * end, 32 * huge_page) : end + used);
    }
    if (end <= huge_page) return void(std::ranges::copy(more.values(), data_ + used));
    for (std::int64_t from = 0, size = 0; from < more.bytes(); from += size) {
      std::byte* const to = data_ + used + from;
      size = std::min<std::int64_t>(more.bytes() - from, huge_page - reinterpret_cast<std::uintptr_t>(to) % huge_page);
      workers.post([=] { std::ranges::copy(more.values().subspan(from, size), to); });
    }
    if (!more.owner) workers.wait();
  }

 private:
  std::byte* data_ = nullptr;
  std::int64_t capacity_ = 0;
};

GrowingBlock& block_of(Array const& column) { return *static_cast<GrowingBlock*>(column.owner.get()); }

}  // namespace

void MemorySink::take(Columns const& columns) {
  for (auto const& [name, piece] : columns) {
    auto const [entry, is_new] = joined_.try_emplace(name, nullptr, piece.type, piece.shape);
    Array& whole = entry->second;
    if (is_new) {
      whole.shape.front() = 0;
      whole.owner = std::make_shared<GrowingBlock>();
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
