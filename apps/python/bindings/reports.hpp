#pragma once

// These functions bring what a job reports to Python.

#include <thresher/jobs/job.hpp>

#include <nanobind/nanobind.h>

namespace thresher::python {

/// Returns them as bytes, since they quote file names and contents, which need not be UTF-8.
inline nanobind::list notices_of(std::vector<std::string> const& notices) {
  nanobind::list all;
  for (std::string const& notice : notices) all.append(nanobind::bytes(notice.data(), notice.size()));
  return all;
}

inline nanobind::dict timings_of(std::vector<Timings::Entry> const& entries) {
  nanobind::dict seconds;
  for (Timings::Entry const& entry : entries) seconds[entry.name.c_str()] = entry.seconds;
  return seconds;
}

/// Returns the fields that the results of the finder's job and of those around it share.
inline nanobind::dict report_fields(jobs::Report const& report, jobs::Backend backend) {
  nanobind::dict fields;
  fields["notices"] = notices_of(report.totals.notices);
  fields["backend"] = name_of(backend);
  fields["seconds"] = report.seconds;
  fields["verified"] = report.verified.has_value();
  fields["timings"] = timings_of(report.timings);
  return fields;
}

}  // namespace thresher::python
