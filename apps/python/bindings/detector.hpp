#pragma once

#include <thresher/jobs/job.hpp>

#include <nanobind/nanobind.h>

namespace thresher::python {

/// Binds the stages and the jobs around the cluster finder.
void bind_detector(nanobind::module_& module);

/// Returns the fields that the results of the finder's job and of those around it share, with the notices as bytes.
nanobind::dict report_fields(jobs::Report const& report, jobs::Backend backend);

}  // namespace thresher::python
