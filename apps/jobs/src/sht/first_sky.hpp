#pragma once

#include "sht/task.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/jobs/result_block.hpp>

#include <unistd.h>

#include <future>

namespace thresher::jobs {

/// Reads a job's first sky and its mask while CUDA starts and the plan is made, which both take longer than that.
class FirstSky {
 public:
  /// A CPU has no such wait. A sky that may not fit is left to the checks that come later.
  static bool is_worth_reading(Backend backend, SkyTask const& task) {
    return backend == Backend::cuda && task.input_bytes() < ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 2;
  }

  /// Nothing else may read from the task until `upload` has returned.
  FirstSky(SkyTask& task, std::int64_t sky) : bytes_(task.input_bytes()) {
    block_->resize(task.input_bytes());
    reading_ = std::async(std::launch::async, [this, &task, sky] {
      task.read(sky, {block_->data(), bytes_});
      // A decoupler reads its own masks.
      if (task.operation() != SkyOperation::decouple) task.mask(task.is_nested(sky));
    });
  }

  /// Returns the sky's input on the device, which lasts as long as this does, or throws what reading it has thrown.
  std::byte* upload(engine::Where const& where, Timings* timings) {
    Stopwatch const watch(timings, "upload the first sky");
    reading_.get();
    Array const host = Array::borrowing(NumberType::of<std::uint8_t>(), {block_->data(), bytes_});
    device_ = engine::get(where.backend).allocate(where, host.type, host.shape);
    engine::get(where.backend).upload(where, host, device_);
    block_.reset();
    ResultBlock::drop_spare();
    return static_cast<std::byte*>(device_.data);
  }

 private:
  std::size_t bytes_;
  std::unique_ptr<ResultBlock> block_ = std::make_unique<ResultBlock>();
  Array device_;
  std::future<void> reading_;  // Last, so that the reading ends before its memory does.
};

}  // namespace thresher::jobs
