#pragma once

// The finder's work on the host: checking options, and making a pedestal fit them.

#include <thresher/clusters/options.hpp>

#include <stdexcept>

namespace thresher::detail {

/// A value in a gain map or in the gain stages cannot be used.
struct BadCalibration : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Throws std::invalid_argument, naming the option and its value.
void check_options(ClusterOptions const& options);

/// What divides the payloads: empty, or 1 for a masked pixel.
std::vector<double> payload_gain(ClusterOptions const& options);

/// Before the first dark.
Pedestal empty_pedestal(ClusterOptions const& options);

/// Scales the sums of the first N darks up for the pixels that lacked some. One that lacked half gets no pedestal.
void make_up_for_absences(Pedestal& pedestal, std::vector<int> const& absences);

/// Whether most pixels seldom read 0. A frame that is all 0 can then only be one that never arrived, whereas a
/// detector that counts photons really measures such frames.
bool is_far_from_zero(Pedestal const& pedestal);

/// With the options' mask and interval, and about the origin that `precision` needs. Throws if it does not fit them.
Pedestal adapted(Pedestal pedestal, ClusterOptions const& options, Precision precision);

}  // namespace thresher::detail
