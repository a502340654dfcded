// This file holds the one thread that calls the engine, and the queue of its tasks.

#include "kernel_thread.hpp"

#include <thresher/engine/runtime.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <thread>
#include <utility>
#include <vector>

namespace thresher::python {
namespace {

/// Waking a thread costs more than a small kernel does, so each side looks for a while before it sleeps.
void spin_until(std::atomic<bool> const& flag) {
  auto const end = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (!flag && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

}  // namespace

/// Runs the tasks in order, and destroys what Python has dropped.
class KernelThread {
 public:
  /// Made under Python's lock, and never destroyed, since a forked child could not join it.
  static inline KernelThread* instance = nullptr;

  bool is_ours() const { return process_ == ::getpid(); }

  void submit(Task& task) {
    if (!is_ours()) {
      throw std::runtime_error(
          "thresher cannot compute in a process that was forked after its first use; start workers with 'spawn'");
    }
    tell([&] { tasks_.push_back(&task); });
  }

  /// Returns whether it was still waiting.
  bool withdraw(Task& task) {
    std::scoped_lock const lock(mutex_);
    return std::erase(tasks_, &task) > 0;
  }

  std::shared_ptr<void> keep(std::shared_ptr<void> object) {
    std::int64_t const number = ++last_kept_;
    return {(kept_[number] = std::move(object)).get(), [this, number](void* /*object*/) {
              if (is_ours()) tell([&] { dropped_.push_back(number); });
            }};
  }

  void stop() {
    tell([&] { stopping_ = true; });
    thread_.join();
  }

  Task* current = nullptr;

 private:
  template <class Change>
  void tell(Change const& change) {
    std::scoped_lock const lock(mutex_);
    change();
    has_news_ = true;
    changed_.notify_one();
  }

  void run() {
    // Python's handlers would interrupt the system calls of this thread and its readers.
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::map<engine::Backend, engine::Runtime> runtimes;
    while (Task* const task = next()) {
      current = task;
      try {
        Where const& where = task->where_;
        runtimes.try_emplace(where.backend, where.backend, engine::Threads::all, engine::Place{where.gpu});
        task->work_();
      } catch (...) {
        task->error_ = std::current_exception();
      }
      task->end();
    }
    while (!kept_.empty()) kept_.erase(std::prev(kept_.end()));
  }

  /// Null at the end.
  Task* next() {
    for (;;) {
      spin_until(has_news_);
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return has_news_.load(); });
      auto const dropped = std::exchange(dropped_, {});
      bool const stopping = stopping_;
      Task* const task = tasks_.empty() ? nullptr : tasks_.front();
      if (task != nullptr) tasks_.pop_front();
      has_news_ = stopping || !tasks_.empty();
      lock.unlock();
      for (std::int64_t const number : dropped) kept_.erase(number);
      if (task != nullptr || stopping) return task;
    }
  }

  pid_t process_ = ::getpid();
  std::int64_t last_kept_ = 0;
  std::map<std::int64_t, std::shared_ptr<void>> kept_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> has_news_ = false;
  std::deque<Task*> tasks_;
  std::vector<std::int64_t> dropped_;
  bool stopping_ = false;

  std::thread thread_{[this] { run(); }};
};

Task::Task(Where const& where, std::function<void()> const& work) : where_(where), work_(work) {
  if (KernelThread::instance == nullptr) KernelThread::instance = new KernelThread;
  KernelThread::instance->submit(*this);
}

bool Task::wait(std::chrono::milliseconds longest) {
  spin_until(ended_);
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return ended_ || request_ != nullptr; });
  return ended_;
}

void Task::serve() {
  std::unique_lock lock(mutex_);
  if (request_ == nullptr) return;
  std::exception_ptr error;
  try {
    if (!cancelled_) (*request_)();
  } catch (...) {
    cancelled_ = true;
    error = std::current_exception();
  }
  request_ = nullptr;
  changed_.notify_all();
  if (error) std::rethrow_exception(error);
}

void Task::cancel() {
  cancelled_ = true;
  if (KernelThread::instance->withdraw(*this)) end();
}

void Task::rethrow() const {
  if (error_) std::rethrow_exception(error_);
}

void Task::end() {
  std::scoped_lock const lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

void stop_kernel_thread() {
  if (KernelThread::instance == nullptr) return;
  if (KernelThread::instance->is_ours()) return KernelThread::instance->stop();
  // A forked child cannot finalise its parent's Kokkos, whose static destructors would report that as an error.
  // This handler is the last to be registered, and so runs just before them.
  std::atexit([] { [[maybe_unused]] auto const* const quiet = std::freopen("/dev/null", "w", stderr); });
}

bool is_cancelled() { return KernelThread::instance->current->cancelled_; }

void ask_caller(std::function<void()> const& request) {
  Task& task = *KernelThread::instance->current;
  std::unique_lock lock(task.mutex_);
  task.request_ = &request;
  task.changed_.notify_all();
  task.changed_.wait(lock, [&] { return task.request_ == nullptr; });
  task.where_.throw_if_cancelled();
}

std::shared_ptr<void> keep_object(std::shared_ptr<void> object) {
  return KernelThread::instance->keep(std::move(object));
}

}  // namespace thresher::python
