#pragma once

// The finder uses these on the host, to make gains and pedestals fit its options.

#include <thresher/clusters/options.hpp>

namespace thresher::detail {

// These copies get their pages as large maps do.
ClusterOptions copy_of(ClusterOptions const& options);
Pedestal copy_of(Pedestal const& pedestal);

/// Returns what divides the payloads, which is 1 for a masked pixel. Without a gain it is empty.
std::vector<double> payload_gain(ClusterOptions const& options);
/// Returns each pixel's SwitchedStages as four doubles, since Kokkos 3.4 would launch a kernel to destroy a View of
/// structs.
std::vector<double> switched_stages(GainStages const& stages);

/// Returns the pedestal before the first dark.
Pedestal empty_pedestal(ClusterOptions const& options);

/// Scales the sums of the first N darks up for the pixels that lacked some. One that lacked half gets no pedestal.
void make_up_for_absences(Pedestal& pedestal, std::vector<int> const& absences);

/// Gives it the options' mask and interval, and the origin that `precision` needs. Throws if it does not fit them.
Pedestal adapted(Pedestal pedestal, ClusterOptions const& options, Precision precision);

}  // namespace thresher::detail
