// This file says what the ADL queries read and fill. A query that needs what any input lacks is left out, since
// counting such a collection as empty would give a wrong histogram.

#include "lacking.hpp"

#include <thresher/analysis/definition.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace thresher::analysis {
namespace {

using OptionName = std::string (*)(std::string_view);

constexpr unsigned query(int number) { return 1U << (number - 1); }

/// Names a collection or a scalar, and the queries that use it.
struct Need {
  char const* collection;
  char const* scalar;
  unsigned users;
};

constexpr unsigned users_of_met = query(1) | query(4) | query(5) | query(8);
/// These are in the order of `Recipe::Adl::parts`.
constexpr std::array<Need, 5> needs{{{"electron", "", query(7) | query(8)},
                                     {"muon", "", query(5) | query(7) | query(8)},
                                     {"jet", "", query(2) | query(3) | query(4) | query(6) | query(7)},
                                     {"", "met_pt", users_of_met},
                                     {"", "met_phi", users_of_met}}};

/// Returns the queries that can run, and adds a notice for each thing that is lacking.
unsigned possible_queries(Schema const& schema, std::vector<std::string>& notices) {
  unsigned queries = 0xFF;
  // MET without its phi is a fault, like any other field that is lacking.
  for (auto const& [collection, scalar, users] : std::span(needs).first(4)) {
    auto const lacking = inputs_without({collection, scalar}, schema, &Schema::Input::where);
    if (lacking.empty()) continue;
    queries &= ~users;
    std::vector<std::string> names;
    for (unsigned rest = users; rest != 0; rest &= rest - 1)
      names.push_back(fmt::format("q{}", std::countr_zero(rest) + 1));
    notices.push_back(fmt::format("there {} in {}, so {} are left out",
                                  users == users_of_met ? "is no MET" : fmt::format("are no {}s", collection),
                                  list_names(lacking), fmt::join(names, ", ")));
  }
  return queries;
}

Request request_for(Need const& need, Schema const& schema, std::string const& btag, OptionName option_name) {
  Request request{.collection = need.collection, .place = [=] { return option_name("analysis") + " adl"; }};
  bool const is_jet = request.collection == "jet";
  std::vector<std::string> const fields{"pt", "eta", "phi", "mass", is_jet ? lowercase(btag) : "charge"};
  for (std::string const& key : request.is_scalar() ? std::vector<std::string>{need.scalar} : fields) {
    bool const is_float = key == "charge" || schema.type_of({request.collection, key}).fits_float();
    request.fields.push_back(
        {key, is_float ? NumberType::of<float>() : NumberType::of<double>(), false, request.place});
  }
  if (is_jet) request.fields.back().advice = fmt::format("; {} names another", option_name("btag"));
  return request;
}

Compiled compile_adl(Schema const& schema, std::string const& btag, OptionName option_name) {
  Compiled compiled;
  Recipe::Adl kernels{possible_queries(schema, compiled.notices), {}};
  if (kernels.queries == 0)
    throw InputError(option_name("analysis") + " adl",
                     fmt::format("no query can run: {}", fmt::join(compiled.notices, "; ")));
  for (std::size_t n = 0; n < needs.size(); ++n) {
    bool const is_used = (needs[n].users & kernels.queries) != 0;
    kernels.parts[n] = is_used ? static_cast<int>(compiled.requests.size()) : -1;
    if (is_used) compiled.requests.push_back(request_for(needs[n], schema, btag, option_name));
  }
  for (std::string const name : {"q1", "q2", "q3", "q4", "q5", "q6_pt", "q6_btag", "q7", "q8"}) {
    compiled.recipe.histograms.push_back({(kernels.queries & query(name[1] - '0')) == 0 ? "" : name,
                                          {{jagged::Bins::equal(100, 0, name == "q6_btag" ? 1 : 200)}}});
  }
  compiled.recipe.kernels = kernels;
  return compiled;
}

}  // namespace

Definition adl(std::string const& btag, OptionName option_name) {
  Definition definition{[=](Schema const& schema) { return compile_adl(schema, btag, option_name); },
                        {"electron", "muon", "jet"}};
  // Runs can be merged only if their texts are the same.
  if (lowercase(btag) != "btag") definition.text = "# These are the ADL queries, with the b-tag " + lowercase(btag);
  return definition;
}

}  // namespace thresher::analysis
