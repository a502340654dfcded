#pragma once

#include <thresher/core/timings.hpp>
#include <thresher/jobs/job.hpp>

namespace thresher::jobs {

/// A job's time from its start, and that of its stages where they are asked for.
class JobClock {
 public:
  explicit JobClock(Execution const& execution) : wanted_(execution.timings) {}

  /// Null unless they are asked for.
  Timings* timings() { return wanted_ ? &timings_ : nullptr; }

  void opened() { timings_.add("open", watch_.seconds()); }

  /// Runs `work`, whose time does not count as the job's.
  void verify(std::function<void()> const& work) {
    Stopwatch const watch(&timings_, "verify");
    work();
    verifying_ += watch.seconds();
  }

  /// Gives the output its name, unless the job is cancelled, and puts the times in `result`.
  template <class File, class Result>
  void finish(File& file, Callbacks const& callbacks, Result& result) {
    callbacks.report(1, 1);
    {
      Stopwatch const watch(&timings_, "sync to disk");
      file.commit();
    }
    result.seconds = watch_.seconds() - verifying_;
    if (wanted_) result.timings = timings_.entries();
  }

 private:
  bool wanted_;
  Stopwatch watch_;
  Timings timings_;
  double verifying_ = 0;
};

}  // namespace thresher::jobs
