#pragma once

// These classes measure time on the host. They need no Kokkos.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace thresher {

/// Adds up seconds by name, from any thread.
class Timings {
 public:
  struct Entry {
    std::string name;
    double seconds = 0;
    std::int64_t calls = 0;
  };

  void add(std::string_view name, double seconds) {
    std::scoped_lock const lock(mutex_);
    auto entry = std::ranges::find(entries_, name, &Entry::name);
    if (entry == entries_.end()) entry = entries_.insert(entry, {std::string(name)});
    entry->seconds += seconds;
    ++entry->calls;
  }

  /// In the order in which the names first came.
  std::vector<Entry> entries() const {
    std::scoped_lock const lock(mutex_);
    return entries_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

/// Adds its own lifetime to `timings`, unless that is null.
class Stopwatch {
 public:
  explicit Stopwatch(Timings* timings = nullptr, char const* name = "") : timings_(timings), name_(name) {}
  Stopwatch(Stopwatch const&) = delete;
  Stopwatch& operator=(Stopwatch const&) = delete;
  ~Stopwatch() {
    if (timings_ != nullptr) timings_->add(name_, seconds());
  }

  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  Timings* timings_;
  char const* name_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace thresher
