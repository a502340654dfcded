// This file says what the dilepton analysis reads and gives.

#include "lacking.hpp"

#include <thresher/analysis/definition.hpp>

#include <fmt/format.h>

namespace thresher::analysis {
namespace {

/// A flavour that no input has keeps its place in the recipe, but its results have no names.
void add_flavour(Flavour const& flavour, jagged::Bins const& bins, Schema const& schema, Compiled& compiled) {
  auto const& [name, cuts] = flavour;
  auto const lacking = inputs_without({name, ""}, schema);
  bool const is_absent = lacking.size() == schema.inputs.size();
  Recipe& recipe = compiled.recipe;
  auto const count = static_cast<int>(recipe.histograms.size());
  std::get<Recipe::Dilepton>(recipe.kernels).cuts.push_back(cuts);
  recipe.histograms.push_back({is_absent ? "" : name + "_mass", {{bins}}});
  recipe.outputs.push_back({is_absent ? "" : "/" + name + "/event", NumberType::of<std::int64_t>()});
  recipe.outputs.push_back({is_absent ? "" : "/" + name + "/mass", NumberType::of<double>()});
  if (is_absent) return compiled.notices.push_back(fmt::format("the input has no {}s, so they are left out", name));
  compiled.tables.push_back({{name, count},
                             {{"min_pt", cuts.min_pt},
                              {"max_abs_eta", cuts.max_abs_eta},
                              {"opposite_charge", std::int64_t{cuts.opposite_charge}}}});
  if (lacking.empty()) return;
  compiled.notices.push_back(
      fmt::format("there are no {}s in {}, so none of those events has a pair of them", name, list_names(lacking)));
}

}  // namespace

Definition dilepton(std::vector<Flavour> const& flavours, jagged::Bins const& bins) {
  std::vector<Request> requests;
  for (auto const& [name, cuts] : flavours) {
    requests.push_back({name, {{"pt"}, {"eta"}, {"phi"}}, true});
    if (cuts.opposite_charge) requests.back().fields.push_back({"charge", NumberType::of<std::int32_t>(), true});
  }
  auto const compile = [=](Schema const& schema) {
    Compiled compiled{requests};
    for (Flavour const& flavour : flavours) add_flavour(flavour, bins, schema, compiled);
    return compiled;
  };
  return {.compile = compile, .fixed_requests = requests, .uses_entry = true};
}

}  // namespace thresher::analysis
