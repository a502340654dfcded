#pragma once

// These functions draw a job's progress and summary as text.

#include <thresher/core/timings.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/job.hpp>

#include <span>
#include <string>

namespace thresher::cli {

/// `text` with its control characters spelled out, so that a name from a file cannot steer the terminal.
std::string printable(std::string const& text);

void print_notice(std::string const& notice);
/// Draws the entries along the first axis, which is `x`.
void print_histogram(jagged::Bins const& x, jagged::HistogramValues const& values);
/// Over 0, 1, 2, ...
void print_curve(std::span<double const> values, char const* name, char const* axis);
void print_timings(std::span<Timings::Entry const> timings);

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
