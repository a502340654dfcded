#pragma once

#include <thresher/core/detail/channel.hpp>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

namespace thresher {

/// Shares short pieces of work between threads that sleep in between. A writer uses this, as it may not launch kernels,
/// and starting threads for each batch would take longer than the batch.
class Workers {
 public:
  /// Counts the caller among the `threads`. The others start when they are first needed.
  explicit Workers(int threads) : most_(threads) {}
  Workers(Workers const&) = delete;
  Workers& operator=(Workers const&) = delete;
  ~Workers() { rounds_.close(); }

  /// Calls `work` with each number from 0 to `count` - 1, and waits. Throws one of the exceptions, if there are any.
  void each(std::int64_t count, std::function<void(std::int64_t)> const& work) {
    if (count == 1) return work(0);
    auto const round = std::make_shared<Round>(count, work);
    for (std::int64_t other = 0; other < std::min<std::int64_t>(count, most_) - 1; ++other) {
      if (other == std::ssize(threads_)) threads_.emplace_back([this] { serve(); });
    }
    for (std::int64_t other = 0; other < std::min(count - 1, std::ssize(threads_)); ++other) rounds_.push(round);
    round->take_part();
    round->left.wait();
    if (round->error) std::rethrow_exception(round->error);
  }

 private:
  /// Is one call of `each`. A thread that comes to it too late finds no number left.
  struct Round {
    Round(std::int64_t pieces, std::function<void(std::int64_t)> const& body)
        : count(pieces), work(body), left(pieces) {}

    void take_part() {
      for (std::int64_t number = next++; number < count; number = next++) {
        try {
          work(number);
        } catch (...) {
          if (!failed.exchange(true)) error = std::current_exception();
        }
        left.count_down();
      }
    }

    std::int64_t count;
    std::function<void(std::int64_t)> const& work;
    std::latch left;
    std::atomic<std::int64_t> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr error;
  };

  void serve() {
    while (auto const round = rounds_.pop()) (*round)->take_part();
  }

  int most_;
  detail::Channel<std::shared_ptr<Round>> rounds_;
  std::vector<std::jthread> threads_;
};

}  // namespace thresher
