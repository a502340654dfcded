#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

namespace thresher::detail {

/// Runs threads that fail together: the first exception calls `stop`, which must make every thread return.
class Crew {
 public:
  explicit Crew(std::function<void()> stop) : stop_(std::move(stop)) {}
  Crew(Crew const&) = delete;
  Crew& operator=(Crew const&) = delete;
  ~Crew() { join(); }

  void start(std::function<void()> work) {
    threads_.emplace_back([this, work = std::move(work)] { run(work); });
  }

  /// Runs `work` on the calling thread as one of the crew.
  void run(std::function<void()> const& work) {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
      stop_();
    }
  }

  bool failed() const { return failed_; }

  /// Stops the threads, waits for them, and throws the first exception if there was one.
  void finish() {
    join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void join() {
    stop_();
    threads_.clear();
  }

  std::function<void()> stop_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

}  // namespace thresher::detail
