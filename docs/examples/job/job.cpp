// job IN.h5 OUT.h5 does what `thresher events IN.h5 -o OUT.h5` does.

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/events/job.hpp>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  auto const backend = thresher::engine::default_backend();
  thresher::engine::Runtime const runtime(backend);
  auto const report = thresher::jobs::run_events({.inputs = {argv[1]}, .output = {argv[2]}, .execution = {backend}});
  std::cout << report.totals.count("events") << " events\n";
}
