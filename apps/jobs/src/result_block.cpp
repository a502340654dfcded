#include <thresher/jobs/result_block.hpp>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

namespace thresher::jobs {
namespace {

constexpr std::int64_t huge_page = 2 << 20;

std::atomic<std::byte*> spare_block = nullptr;

}  // namespace

ResultBlock::~ResultBlock() {
  if (capacity_ >= least_spare) {
    void* pages = data_;
    std::size_t bytes = capacity_;
    std::align(huge_page, huge_page, pages, bytes);
    if (::madvise(pages, bytes / huge_page * huge_page, MADV_FREE) == 0) data_ = spare_block.exchange(data_);
  }
  std::free(data_);
}

void ResultBlock::drop_spare() { std::free(spare_block.exchange(nullptr)); }

void ResultBlock::take_spare(std::int64_t bytes) {
  std::byte* const spare = capacity_ < least_spare && bytes >= least_spare ? spare_block.exchange(nullptr) : nullptr;
  if (spare == nullptr) return;
  std::copy_n(data_, capacity_, spare);
  std::free(std::exchange(data_, spare));
  capacity_ = static_cast<std::int64_t>(::malloc_usable_size(data_));
}

void ResultBlock::resize(std::int64_t bytes) {
  take_spare(bytes);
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
  if (end <= huge_page) return void(std::ranges::copy(more.values(), data_ + used));
  for (std::int64_t from = 0, size = 0; from < more.bytes(); from += size) {
    std::byte* const to = data_ + used + from;
    size = std::min<std::int64_t>(more.bytes() - from, huge_page - reinterpret_cast<std::uintptr_t>(to) % huge_page);
    workers.post([=] { std::ranges::copy(more.values().subspan(from, size), to); });
  }
  if (!more.owner) workers.wait();
}

}  // namespace thresher::jobs
