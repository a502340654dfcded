#include <thresher/jobs/events/inputs.hpp>

#include <algorithm>
#include <set>

namespace thresher::jobs {

using io::InputName;
using io::NumberType;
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
  auto const reals = std::span(leptons.fields).first(std::min(real_fields, leptons.fields.size()));
  bool const fit = std::ranges::all_of(reals, [](auto const& field) { return field.values.type().fits_float(); });
  return fit ? NumberType::of<float>() : NumberType::of<double>();
}

Survey::Survey(EventsOptions const& options) : starts{0} {
  auto const requests = lepton_requests(options.cuts);
  std::set<std::filesystem::path> distinct;
  for (std::string const& input : options.inputs) {
    auto const name = InputName::parse(input);
    auto const table = EventTable::open(name, requests);
    starts.push_back(starts.back() + table.events);
    for (std::size_t f = 0; f < flavour_count; ++f) {
      auto const& leptons = table.collections[f];
      if (!leptons) lacking[f].push_back(input);
      if (!leptons || leptons->fields.size() <= real_fields) continue;
      if (auto const& charge = leptons->fields.back().values;
          charge.type().kind == NumberType::Kind::unsigned_integer) {
        throw io::Error(charge.where(), "is unsigned or boolean, so no two charges in it are opposite");
      }
    }
    distinct.insert(name.file);
    table.for_each_column([&](io::hdf5::Column const& column) {
      for (auto& file : column.storage().files()) distinct.insert(std::move(file));
    });
  }
  files.assign(distinct.begin(), distinct.end());
  begin = std::min(options.first_event, starts.back());
  end = begin + std::min(options.max_events, starts.back() - begin);
}

std::optional<BlockSource::Item> BlockSource::next() {
  for (;; open(next_input_++)) {
    if (auto block = batcher_ ? batcher_->next() : std::nullopt) {
      std::int64_t const first_event = survey_.starts[next_input_ - 1] + block->first_event();
      return Item{std::move(*block), first_event};
    }
    batcher_.reset();
    if (next_input_ == options_.inputs.size()) return std::nullopt;
  }
}

void BlockSource::open(std::size_t input) {
  std::int64_t const start = survey_.starts[input];
  std::int64_t const stop = survey_.starts[input + 1];
  if (stop < survey_.begin || start > survey_.end) return;

  auto table = std::make_shared<EventTable const>(
      EventTable::open(InputName::parse(options_.inputs[input]), lepton_requests(options_.cuts)));
  if (table->events != stop - start) throw io::Error(table->where, "changed while it was being read");
  std::vector<std::vector<NumberType>> types(flavour_count);
  for (std::size_t f = 0; f < flavour_count; ++f) {
    if (auto const& leptons = table->collections[f]) types[f].assign(real_fields, real_type(*leptons));
    types[f].push_back(NumberType::of<std::int32_t>());
  }
  batcher_.emplace(std::move(table), types, options_.batch_bytes)
      .restrict_to(survey_.begin - start, survey_.end - start);
}

}  // namespace thresher::jobs
