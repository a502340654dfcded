#pragma once

// These timers measure work on the device with markers in its own queue, so that measuring adds no fence.

#include <thresher/core/check.hpp>
#include <thresher/core/queue.hpp>
#include <thresher/core/timings.hpp>

#include <deque>
#include <string>
#include <utility>

namespace thresher {

/// Times spans of an instance's queue, one at a time. Does nothing when `timings` is null.
template <class Exec>
class SpanTimer {
 public:
  explicit SpanTimer(Timings* timings) : timings_(timings) {}

  void begin(Exec const& exec, char const* name) {
    if (timings_ == nullptr) return;
    while (!spans_.empty() && spans_.front().end.reached()) retire_oldest();
    spans_.push_back({name, Marker<Exec>(true), Marker<Exec>(true)});
    spans_.back().begin.record(exec);
  }

  void end(Exec const& exec) {
    if (timings_ != nullptr) spans_.back().end.record(exec);
  }

  /// Waits for the spans that are still running, and adds them.
  void finish() {
    while (!spans_.empty()) retire_oldest();
  }

 private:
  struct Span {
    std::string name;
    Marker<Exec> begin;
    Marker<Exec> end;
  };

  void retire_oldest() {
    Span const& span = spans_.front();
    span.end.wait();
    timings_->add(span.name, span.end.seconds_since(span.begin));
    spans_.pop_front();
  }

  Timings* timings_;
  std::deque<Span> spans_;
};

/// While it lives, times each `parallel_for` under its label; they must all run on `exec`. A Kokkos tool that was
/// attached before still gets its calls. Does nothing when `timings` is null.
template <class Exec>
class KernelTimer {
 public:
  KernelTimer(Exec exec, Timings* timings) : exec_(std::move(exec)), spans_(timings) {
    if (timings == nullptr) return;
    require(active_ == nullptr, "kernels are already being timed");
    active_ = this;
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(begin);
    Kokkos::Tools::Experimental::set_end_parallel_for_callback(end);
  }
  KernelTimer(KernelTimer const&) = delete;
  KernelTimer& operator=(KernelTimer const&) = delete;

  ~KernelTimer() {
    if (active_ != this) return;
    Kokkos::Tools::Experimental::set_callbacks(previous_);
    active_ = nullptr;
  }

  /// Lets `work` launch its kernels on another instance.
  template <class Work>
  void on(Exec const& other, Work const& work) {
    Exec const usual = std::exchange(exec_, other);
    work();
    exec_ = usual;
  }

  /// Waits for the kernels that are still running, and adds them.
  void finish() { spans_.finish(); }

 private:
  static void begin(char const* label, std::uint32_t device, std::uint64_t* id) {
    if (auto const tool = active_->previous_.begin_parallel_for) tool(label, device, id);
    active_->spans_.begin(active_->exec_, label);
  }

  static void end(std::uint64_t id) {
    active_->spans_.end(active_->exec_);
    if (auto const tool = active_->previous_.end_parallel_for) tool(id);
  }

  static inline KernelTimer* active_ = nullptr;  // Kokkos hands its callbacks no context.

  Exec exec_;
  SpanTimer<Exec> spans_;
  Kokkos::Tools::Experimental::EventSet previous_ = Kokkos::Tools::Experimental::get_callbacks();
};

}  // namespace thresher
