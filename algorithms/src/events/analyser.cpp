// This file chooses among the kinds of Analyser, and holds the one for the dilepton analysis.

#include "events/analysers.hpp"

#include <thresher/events/dilepton.hpp>

namespace thresher::events {
namespace {

/// Runs a DileptonPlan on each flavour, and counts the masses that it finds.
template <class Exec>
class DileptonAnalyser : public Analyser<Exec> {
 public:
  DileptonAnalyser(Exec const& exec, Recipe const& recipe)
      : Analyser<Exec>(exec, recipe), cuts_(std::get<Recipe::Dilepton>(recipe.kernels).cuts) {
    for (auto& lane : lanes_) lane.resize(cuts_.size());
  }

  void submit(Exec const& exec, int lane, Block const& block, std::byte const* data) override {
    for (std::size_t f = 0; f < cuts_.size(); ++f) {
      auto& [plan, is_submitted] = lanes_.at(lane)[f];
      auto const& part = block.parts.at(f);
      is_submitted = part.has_value();
      if (!part) continue;
      if (!plan || plan->capacity() < block.events)
        plan = std::make_unique<DileptonPlan<Exec>>(exec, block.events + block.events / 4);
      DileptonOptions const options{cuts_[f], block.first_event};
      if (part->types.front() == NumberType::of<float>()) {
        plan->submit(exec, leptons_in<float>(data, *part, block.events), options);
      } else {
        plan->submit(exec, leptons_in<double>(data, *part, block.events), options);
      }
    }
  }

  Analysed collect(Exec const& exec, int lane) override {
    Analysed analysed;
    for (std::size_t f = 0; f < cuts_.size(); ++f) {
      Flavour const& flavour = lanes_.at(lane)[f];
      auto const pairs = flavour.is_submitted ? flavour.plan->collect() : Dileptons<Exec>{};
      if (flavour.is_submitted) this->histograms()[f].count(exec, Vector<double const, Exec>(pairs.mass));
      analysed.counts.push_back(length(pairs.mass));
      analysed.outputs.push_back(std::as_bytes(std::span(pairs.event.data(), pairs.event.size())));
      analysed.outputs.push_back(std::as_bytes(std::span(pairs.mass.data(), pairs.mass.size())));
    }
    return analysed;
  }

 private:
  struct Flavour {
    std::unique_ptr<DileptonPlan<Exec>> plan;
    bool is_submitted = false;
  };

  template <class Real>
  static Leptons<Real, Exec> leptons_in(std::byte const* data, Block::Part const& part, Index events) {
    using detail::view_in_block;
    Leptons<Real, Exec> leptons;
    leptons.offsets = view_in_block<Index, Exec>(data, part.offsets, events + 1);
    leptons.pt = view_in_block<Real, Exec>(data, part.fields[0], part.objects);
    leptons.eta = view_in_block<Real, Exec>(data, part.fields[1], part.objects);
    leptons.phi = view_in_block<Real, Exec>(data, part.fields[2], part.objects);
    if (part.fields.size() > 3) leptons.charge = view_in_block<std::int32_t, Exec>(data, part.fields[3], part.objects);
    return leptons;
  }

  std::vector<LeptonCuts> cuts_;
  std::array<std::vector<Flavour>, Analyser<Exec>::lanes> lanes_;
};

}  // namespace

template <class Exec>
std::unique_ptr<Analyser<Exec>> Analyser<Exec>::of(Exec const& exec, Recipe const& recipe) {
  if (std::holds_alternative<Recipe::Adl>(recipe.kernels)) return detail::adl_analyser(exec, recipe);
  if (std::holds_alternative<Recipe::Interpreted>(recipe.kernels)) return detail::interpreter(exec, recipe);
  return std::make_unique<DileptonAnalyser<Exec>>(exec, recipe);
}

#define THRESHER_INSTANTIATE(Exec) \
  template std::unique_ptr<Analyser<Exec>> Analyser<Exec>::of(Exec const&, Recipe const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::events
