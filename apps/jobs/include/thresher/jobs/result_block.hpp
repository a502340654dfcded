#pragma once

// Getting fresh pages takes far longer than copying into them. So a large result asks for huge pages, and those
// that were dropped last leave their pages to the next: one of 32 MiB or more, and eight smaller ones.

#include <thresher/core/array.hpp>
#include <thresher/core/workers.hpp>

namespace thresher::jobs {

/// Owns the host's memory of one array that a caller is to keep. It grows by realloc, which moves a large block's pages
/// instead of copying them.
class ResultBlock {
 public:
  /// Smaller blocks are left to malloc.
  static constexpr std::int64_t least_spare = 2 << 20;

  ResultBlock() = default;
  ResultBlock(ResultBlock const&) = delete;
  ResultBlock& operator=(ResultBlock const&) = delete;
  /// The system may take back the pages that this leaves, whenever it needs them.
  ~ResultBlock();

  /// Frees the pages that blocks have left.
  static void drop_spare();

  std::byte* data() const { return data_; }
  /// Keeps the contents. A large block may keep a little more room than that.
  void resize(std::int64_t bytes);
  /// If `more` has an owner, the workers may still be copying it when this returns.
  void append(std::int64_t used, Array const& more, Workers& workers);

 private:
  /// Moves the contents to the spare pages, if there are any and a block of so many bytes has a use for them.
  void take_spare(std::int64_t bytes);

  std::byte* data_ = nullptr;
  std::int64_t capacity_ = 0;
};

}  // namespace thresher::jobs
