#pragma once

#include <thresher/jobs/sht/job.hpp>

namespace thresher::jobs {

/// Runs SkyOperation::decouple, with options that have passed `check_usage`.
ShtResult run_decouple(ShtOptions const& options, Callbacks const& callbacks);

}  // namespace thresher::jobs
