#pragma once

#include "clusters/setup.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Takes the darks and then some of the inputs through one finder.
///
/// For each input it emits the columns of every batch, unless there is no payload. Then it emits one Result whose
/// columns are whole maps, named as the output's datasets are, and whose totals the functions below read.
void search_inputs(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                   Emit const& emit);

AcquisitionResult acquisition_in(Totals const& totals, std::size_t input);
/// Returns the frames since that input's pedestal was last refreshed.
std::int64_t pedestal_place_in(Totals const& totals, std::size_t input);

}  // namespace thresher::jobs
