#pragma once

// What the dilepton analysis reads.

#include "events/survey.hpp"

namespace thresher::jobs {

/// For each flavour pt, eta and phi, and then the charge if the cuts test it.
std::vector<io::events::CollectionRequest> lepton_requests(PerFlavour<LeptonCuts> const& cuts);

/// float where that holds pt, eta and phi exactly, and else double.
NumberType real_type(io::events::Collection const& leptons);

/// Keeps a reference to `options`.
OpenTable open_leptons(EventsOptions const& options);
std::vector<std::vector<NumberType>> lepton_types(io::events::EventTable const& table);

}  // namespace thresher::jobs
