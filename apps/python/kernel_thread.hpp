#pragma once

// Only the thread that started Kokkos may call it, so one thread takes the calls of all of Python's, one at a time.

#include <thresher/engine/backend.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace thresher::python {

using engine::Where;

/// Is one piece of work for the kernel thread. Its maker must keep it until `wait` has returned true.
class Task {
 public:
  /// Queues it. A backend's first task starts its engine.
  Task(Where const& where, std::function<void()> const& work);
  Task(Task const&) = delete;
  Task& operator=(Task const&) = delete;
  ~Task() = default;

  /// Returns whether it has ended. Returns early for a request too.
  bool wait(std::chrono::milliseconds longest);
  /// Runs what the work has asked of its caller, if anything. If that throws, the work is cancelled.
  void serve();
  /// Work that has begun goes on until it next looks.
  void cancel();
  void rethrow() const;

 private:
  friend class KernelThread;
  friend bool is_cancelled();
  friend void ask_caller(std::function<void()> const& request);

  void end();

  Where where_;
  std::function<void()> const& work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> cancelled_ = false;
  std::function<void()> const* request_ = nullptr;
  std::exception_ptr error_;
};

/// Destroys all that is kept, newest first, and finalises Kokkos.
void stop_kernel_thread();

// For a task's work, and the threads that it starts.

bool is_cancelled();
/// Runs `request` on the thread that made the task, and waits. One thread at a time may ask.
void ask_caller(std::function<void()> const& request);

std::shared_ptr<void> keep_object(std::shared_ptr<void> object);

/// Takes what the engine has made. Any thread may drop the result; the kernel thread then destroys the object, or does
/// so as it stops.
template <class T>
std::shared_ptr<T> keep(std::shared_ptr<T> object) {
  return std::static_pointer_cast<T>(keep_object(std::move(object)));
}

}  // namespace thresher::python
