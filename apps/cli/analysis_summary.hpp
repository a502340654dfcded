#pragma once

#include <thresher/jobs/analysis/job.hpp>

namespace thresher::cli {

/// The cut flow, the histograms with the first one drawn, and the tables.
void print_analysis(jobs::AnalysisResult const& result);

}  // namespace thresher::cli
