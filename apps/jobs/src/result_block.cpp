#include <thresher/jobs/result_block.hpp>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <utility>

namespace thresher::jobs {
namespace {

constexpr std::int64_t huge_page = 2 << 20;
constexpr std::int64_t least_large = 32 << 20;

// These are atomic, as a lock could be held for ever in the child of a fork.
std::atomic<std::byte*> large_spare = nullptr;
std::array<std::atomic<std::byte*>, 8> small_spares{};
std::atomic<std::size_t> next_to_replace = 0;

std::int64_t bytes_in(std::byte* block) { return static_cast<std::int64_t>(::malloc_usable_size(block)); }

void keep_small(std::byte* block) {
  for (auto& slot : small_spares) {
    if (std::byte* none = nullptr; slot.compare_exchange_strong(none, block)) return;
  }
  std::free(small_spares[next_to_replace++ % small_spares.size()].exchange(block));
}

/// Returns a spare block that is nearly that size, or null.
std::byte* take_small(std::int64_t bytes) {
  for (auto& slot : small_spares) {
    std::byte* const block = slot.exchange(nullptr);
    if (block == nullptr) continue;
    if (std::abs(bytes_in(block) - bytes) <= bytes / 4) return block;
    std::free(slot.exchange(block));
  }
  return nullptr;
}

}  // namespace

ResultBlock::~ResultBlock() {
  void* pages = data_;
  std::size_t bytes = capacity_;
  bool const may_stay = capacity_ >= least_spare && (std::align(huge_page, huge_page, pages, bytes) == nullptr ||
                                                     ::madvise(pages, bytes / huge_page * huge_page, MADV_FREE) == 0);
  if (may_stay && capacity_ < least_large) {
    keep_small(data_);
  } else {
    std::free(may_stay ? large_spare.exchange(data_) : data_);
  }
}

void ResultBlock::drop_spare() {
  std::free(large_spare.exchange(nullptr));
  for (auto& slot : small_spares) std::free(slot.exchange(nullptr));
}

void ResultBlock::take_spare(std::int64_t bytes) {
  std::byte* spare = nullptr;
  if (capacity_ < least_large && bytes >= least_large) spare = large_spare.exchange(nullptr);
  if (data_ == nullptr && bytes >= least_spare && bytes < least_large) spare = take_small(bytes);
  if (spare == nullptr) return;
  std::copy_n(data_, capacity_, spare);
  std::free(std::exchange(data_, spare));
  capacity_ = bytes_in(data_);
}

void ResultBlock::resize(std::int64_t bytes) {
  take_spare(bytes);
  // The next result is likely to ask for as much as this one did at first.
  if (bytes >= least_spare && bytes <= capacity_ && capacity_ - bytes <= std::min(bytes / 4, 8 * least_large)) return;
  void* const moved = std::realloc(data_, std::max<std::int64_t>(bytes, 1));
  if (moved == nullptr) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(moved);
  capacity_ = bytes;
  if (bytes <= huge_page) return;
  // The advice must cover the whole block, or else realloc can no longer move it.
  std::size_t const before = reinterpret_cast<std::uintptr_t>(data_) % ::sysconf(_SC_PAGESIZE);
  ::madvise(data_ - before, before + ::malloc_usable_size(data_), MADV_HUGEPAGE);
}

void ResultBlock::append(std::int64_t used, Array const& more, Workers& workers) {
  std::int64_t const end = used + more.bytes();
  if (data_ == nullptr || end > capacity_) {
    workers.wait();
    // Room that is never touched costs nothing.
    std::int64_t const wanted = end > huge_page ? std::max(2 * end, 32 * huge_page) : end + used;
    take_spare(wanted);
    resize(std::max(wanted, capacity_));
  }
  if (end <= huge_page && capacity_ <= huge_page) return void(std::ranges::copy(more.values(), data_ + used));
  for (std::int64_t from = 0, size = 0; from < more.bytes(); from += size) {
    std::byte* const to = data_ + used + from;
    size = std::min<std::int64_t>(more.bytes() - from, huge_page - reinterpret_cast<std::uintptr_t>(to) % huge_page);
    workers.post([=] { std::ranges::copy(more.values().subspan(from, size), to); });
  }
  if (!more.owner) workers.wait();
}

}  // namespace thresher::jobs
