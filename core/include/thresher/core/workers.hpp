#pragma once

#include <thresher/core/detail/channel.hpp>

#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace thresher {

/// Does short pieces of work on threads that sleep in between. A writer uses this, as it may not launch kernels, and
/// starting threads for each batch would take longer than the batch.
class Workers {
 public:
  /// The threads start when they are first needed.
  explicit Workers(int threads) : most_(threads) {}
  Workers(Workers const&) = delete;
  Workers& operator=(Workers const&) = delete;
  /// Drops the work that has not begun, and waits for the rest.
  ~Workers() { queue_.close(); }

  /// Returns at once, unless earlier work has failed: then it does what `wait` does. `work` is destroyed as it ends.
  void post(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    if (error_) return await(lock);
    if (unfinished_ >= std::ssize(threads_) && std::ssize(threads_) < most_) threads_.emplace_back([this] { serve(); });
    queue_.push(std::move(work));
    ++unfinished_;
  }

  /// Waits for all that was posted, and throws the first exception, if there was one.
  void wait() {
    std::unique_lock lock(mutex_);
    await(lock);
  }

 private:
  void await(std::unique_lock<std::mutex>& lock) {
    idle_.wait(lock, [&] { return unfinished_ == 0; });
    if (error_) std::rethrow_exception(error_);
  }

  void serve() {
    while (auto work = queue_.pop()) {
      std::exception_ptr error;
      try {
        (*work)();
      } catch (...) {
        error = std::current_exception();
      }
      work.reset();
      std::scoped_lock const lock(mutex_);
      if (!error_) error_ = error;
      if (--unfinished_ == 0) idle_.notify_all();
    }
  }

  int most_;
  detail::Channel<std::function<void()>> queue_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int unfinished_ = 0;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

}  // namespace thresher
