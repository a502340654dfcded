#include "events/inputs.hpp"

#include <thresher/io/events/foreign.hpp>

#include <algorithm>

namespace thresher::jobs {

using io::InputName;
using io::events::EventTable;

namespace {
constexpr std::size_t real_fields = 3;
}

std::vector<io::events::CollectionRequest> lepton_requests(PerFlavour<LeptonCuts> const& cuts) {
  std::vector<io::events::CollectionRequest> requests;
  for (std::size_t f = 0; f < flavour_count; ++f) {
    requests.push_back({flavour_names[f], {"pt", "eta", "phi"}});
    if (cuts[f].opposite_charge) requests.back().fields.emplace_back("charge");
  }
  return requests;
}

NumberType real_type(io::events::Collection const& leptons) {
  auto const reals = std::span(leptons.types).first(real_fields);
  bool const fit = std::ranges::all_of(reals, &NumberType::fits_float);
  return fit ? NumberType::of<float>() : NumberType::of<double>();
}

OpenTable open_leptons(EventsOptions const& options) {
  return [&options](std::size_t input) {
    auto const requests = lepton_requests(options.cuts);
    auto table = options.foreign.contains(input) ? options.foreign.at(input)->open(requests)
                                                 : EventTable::open(InputName::parse(options.inputs[input]), requests);
    for (auto const& leptons : table.collections) {
      if (!leptons || leptons->types.size() <= real_fields ||
          leptons->types.back().kind != NumberType::Kind::unsigned_integer)
        continue;
      throw io::Error(leptons->rows ? leptons->rows->where : leptons->fields.back().values.where(),
                      "its charge is unsigned or boolean, so no two in it are opposite");
    }
    return table;
  };
}

std::vector<std::vector<NumberType>> lepton_types(EventTable const& table) {
  std::vector<std::vector<NumberType>> types(flavour_count);
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (auto const& leptons = table.collections[f]) types[f].assign(real_fields, real_type(*leptons));
    types[f].push_back(NumberType::of<std::int32_t>());
  }
  return types;
}

}  // namespace thresher::jobs
