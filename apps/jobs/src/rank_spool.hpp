#pragma once

// These functions let ranks make one output. The others spool their Results, and the first passes them to its own Sink
// after its own. So there is no second format, and no Sink knows of ranks.

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Returns the Sink of a rank other than the first. Its `finish` waits until the first has taken all. It keeps
/// references to `ranks` and `callbacks`.
std::unique_ptr<Sink> spool_for_first_rank(Ranks const& ranks, Output const& output, Callbacks const& callbacks);

/// Gives `sink` the columns of the other ranks, and adds their totals.
void take_other_ranks(Ranks const& ranks, Output const& output, Callbacks const& callbacks, Sink& sink, Totals& totals);

}  // namespace thresher::jobs
