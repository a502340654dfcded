#pragma once

// These functions draw a job's progress and summary as text.

#include <thresher/core/timings.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/job.hpp>

#include <span>
#include <string>

namespace thresher::cli {

/// Returns `text` with its control characters spelled out, so that a name from a file cannot steer the terminal.
std::string printable(std::string const& text);

void print_notices(std::span<std::string const> notices);
/// Draws the entries along the first axis, which is `x`.
void print_histogram(jagged::Bins const& x, jagged::HistogramValues const& values);
/// Draws `values` over 0, 1, 2 and so on.
void print_curve(std::span<double const> values, char const* name, char const* axis);
/// Ends a summary with any timings, and the name of any output.
void print_ending(std::span<Timings::Entry const> timings, jobs::Output const& output);

/// While it lives, SIGINT, SIGTERM and SIGHUP cancel the job, and long work shows a bar on a terminal.
class Progress {
 public:
  Progress();
  Progress(Progress const&) = delete;
  Progress& operator=(Progress const&) = delete;
  ~Progress();

  jobs::Callbacks callbacks();

 private:
  void draw(std::int64_t done, std::int64_t total);

  bool on_terminal_;
  bool drawn_ = false;
  double next_draw_ = 0.5;
  Stopwatch watch_;
};

}  // namespace thresher::cli
