#include "sht/facts.hpp"

namespace thresher::jobs {

std::vector<SkyFact> facts_of(SkyTask const& task, SkyNotes const& notes, SkyResult const& result) {
  auto const& [fits, fractions] = result;
  std::vector<SkyFact> facts{{"NSIDE", "NSIDE", std::int64_t{task.nside}},
                          {"lmax", "MAX-LPOL", std::int64_t{task.band.lmax}},
                          {"mmax", "MAX-MPOL", std::int64_t{task.band.mmax}}};
  if (writes_maps(task.operation())) {
    facts.push_back({"ORDERING", "ORDERING", notes.nested_output ? "NESTED" : "RING"});
    if (task.is_polarised()) facts.push_back({"POLCCONV", "POLCCONV", notes.is_iau() ? "IAU" : "COSMO"});
  }
  if (!notes.coordinates.empty()) facts.push_back({"COORDSYS", "COORDSYS", notes.coordinates});
  if (task.operation() >= SkyOperation::synfast) facts.push_back({"seed", "SEED", static_cast<std::int64_t>(task.options.seed)});
  if (!fits.empty()) {
    facts.push_back({"iterations", "NITERALM", std::int64_t{fits.front().iterations}});
    facts.push_back({"residual", "RESIDUAL", std::max(fits.front().residual, fits.back().residual)});
  }
  if (!fits.empty() && task.options.tolerance)
    facts.push_back({"converged", "CONVERGD", std::int64_t{fits.front().converged && fits.back().converged}});
  if (task.operation() == SkyOperation::anafast) {
    facts.push_back({"kind", "CL_KIND", fractions.empty() ? "full sky" : "pseudo"});
    facts.push_back({"spectra", "SPECTRA", task.is_polarised() ? "TT EE BB TE EB TB" : "TT"});
  }
  if (reads_maps(task.operation())) {
    facts.push_back({"sky_fraction", "FSKY", fractions.empty() ? 1.0 : fractions[notes.has_temperature() ? 0 : 1]});
    if (task.is_polarised())
      facts.push_back({"sky_fraction_polarisation", "FSKY_POL", fractions.empty() ? 1.0 : fractions[1]});
  }
  return facts;
}

std::vector<std::string> row_units(SkyTask const& task, SkyNotes const& notes) {
  auto units =
      task.operation() == SkyOperation::anafast ? notes.units.of_products(notes.second_units) : notes.units.rows();
  units.resize(task.operation() == SkyOperation::anafast ? task.spectra() : task.components());
  return units;
}

}  // namespace thresher::jobs
