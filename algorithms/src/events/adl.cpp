// This file gives the ADL benchmark's queries their columns and their workspace.

#include "events/adl_queries.hpp"
#include "events/analysers.hpp"

#include <thresher/core/memory.hpp>

namespace thresher::detail {
namespace {

/// Runs the chosen ADL queries, one after the other.
template <class Exec>
class AdlAnalyser : public events::Analyser<Exec> {
 public:
  AdlAnalyser(Exec const& exec, events::Recipe const& recipe)
      : events::Analyser<Exec>(exec, recipe),
        adl_(std::get<events::Recipe::Adl>(recipe.kernels)),
        scratch_{{exec, 0}, {}, {}, {exec, 0, 0}} {}

  void submit(Exec const& exec, int /*lane*/, events::Block const& block, std::byte const* data) override {
    auto const electrons = particles(block, data, adl_.parts[0]);
    auto const muons = particles(block, data, adl_.parts[1]);
    auto const jets = particles(block, data, adl_.parts[2]);
    adl::Met const met{reals(block, data, adl_.parts[3], 0), reals(block, data, adl_.parts[4], 0)};
    auto scratch = scratch_for(exec, block.events, electrons.lists.objects + muons.lists.objects, jets.lists.objects);
    auto const fill = [&](int histogram) { return this->histograms()[histogram].filler(); };
    auto const query = [&](int number, auto const& run) {
      if ((adl_.queries >> (number - 1) & 1) == 0) return;
      ProfiledRegion const region(message("thresher::adl::q", number));
      run();
    };
    query(1, [&] { adl::q1(exec, block.events, met, fill(0)); });
    query(2, [&] { adl::q2(exec, jets, fill(1)); });
    query(3, [&] { adl::q3(exec, jets, fill(2)); });
    query(4, [&] { adl::q4(exec, scratch, jets, met, fill(3)); });
    query(5, [&] { adl::q5(exec, scratch, muons, met, fill(4)); });
    query(6, [&] { adl::q6(exec, scratch, jets, fill(5), fill(6)); });
    query(7, [&] { adl::q7(exec, scratch, jets, electrons, muons, fill(7)); });
    query(8, [&] { adl::q8(exec, scratch, electrons, muons, met, fill(8)); });
  }

  events::Analysed collect(Exec const& /*exec*/, int /*lane*/) override { return {}; }

 private:
  static adl::Reals reals(events::Block const& block, std::byte const* data, int part, int field) {
    if (part < 0) return {};
    events::Block::Part const& own = block.parts.at(part).value();
    return {data + own.fields[field], own.types[field] == NumberType::of<double>()};
  }

  /// The last field is the charge of a lepton, and the b-tag of a jet.
  static adl::Particles<Exec> particles(events::Block const& block, std::byte const* data, int part) {
    if (part < 0) return {};
    events::Block::Part const& own = block.parts.at(part).value();
    auto const field = [&](int f) { return reals(block, data, part, f); };
    auto const offsets = view_in_block<Index, Exec>(data, own.offsets, block.events + 1);
    return {{offsets, own.objects}, field(0), field(1), field(2), field(3), field(4), field(4)};
  }

  adl::Scratch<Exec> scratch_for(Exec const& exec, Index events, Index leptons, Index jets) {
    if (events > scratch_.work.marks.capacity()) scratch_.work.marks = Marks<Exec>(exec, events + events / 8);
    at_least(exec, scratch_.vectors, "thresher::adl::vectors", max(leptons, jets));
    at_least(exec, scratch_.numbers, "thresher::adl::numbers", jets);
    at_least(exec, scratch_.leptons.offsets, "thresher::adl::lepton_offsets", events + 1);
    at_least(exec, scratch_.leptons.index, "thresher::adl::leptons", leptons);
    adl::Scratch<Exec> fitted = scratch_;
    fitted.leptons.offsets = slice(scratch_.leptons.offsets, 0, events + 1);
    fitted.leptons.index = slice(scratch_.leptons.index, 0, leptons);
    return fitted;
  }

  events::Recipe::Adl adl_;
  adl::Scratch<Exec> scratch_;
};

}  // namespace

template <class Exec>
std::unique_ptr<events::Analyser<Exec>> adl_analyser(Exec const& exec, events::Recipe const& recipe) {
  return std::make_unique<AdlAnalyser<Exec>>(exec, recipe);
}

#define THRESHER_INSTANTIATE(Exec) \
  template std::unique_ptr<events::Analyser<Exec>> adl_analyser(Exec const&, events::Recipe const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
