// Getting fresh pages takes far longer than copying into them. So a long column asks for huge pages, and several
// threads touch those ahead of the copy.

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
    touched_ = std::min(touched_, bytes);
  }

  void append(std::int64_t used, std::span<std::byte const> more, Workers& workers) {
    std::int64_t const end = used + std::ssize(more);
    bool const is_long = end > huge_page;
    // Room that is never touched costs nothing.
    if (data_ == nullptr || end > capacity_) resize(is_long ? std::max(2 * end, 32 * huge_page) : end + used);
    if (is_long && end > touched_)
      touch(std::max(used, touched_), std::min(end + std::min(end, 8 * huge_page), capacity_), workers);

    constexpr std::size_t piece = 256 << 10;
    auto const pieces = std::max<std::int64_t>(static_cast<std::int64_t>(more.size() / piece), 1);
    workers.each(pieces, [&](std::int64_t i) {
      std::ranges::copy(more.subspan(i * piece, i + 1 < pieces ? piece : std::dynamic_extent),
                        data_ + used + i * piece);
    });
  }

 private:
  void touch(std::int64_t begin, std::int64_t end, Workers& workers) {
    std::int64_t const page = ::sysconf(_SC_PAGESIZE);
    // The advice must cover the whole block, or else realloc can no longer move it.
    std::size_t const before = reinterpret_cast<std::uintptr_t>(data_) % page;
    ::madvise(data_ - before, before + ::malloc_usable_size(data_), MADV_HUGEPAGE);
    workers.each((end - begin + huge_page - 1) / huge_page, [&](std::int64_t i) {
      std::int64_t const first = begin + i * huge_page;
      for (std::int64_t at = std::min(first + huge_page, end) - 1; at >= first; at -= page) data_[at] = {};
    });
    touched_ = end;
  }

  std::byte* data_ = nullptr;
  std::int64_t capacity_ = 0;
  std::int64_t touched_ = 0;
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
    block_of(whole).append(whole.bytes(), piece.values(), workers_);
    whole.data = block_of(whole).data();
    whole.shape.front() += piece.shape.front();
  }
}

void MemorySink::finish(Totals const& /*totals*/) {
  for (auto& [name, whole] : joined_) {
    block_of(whole).resize(whole.bytes());
    whole.data = block_of(whole).data();
  }
}

}  // namespace thresher::jobs
