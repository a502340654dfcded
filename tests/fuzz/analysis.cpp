// An analysis file, a set of corrections or a fileset of any bytes is compiled, or refused with its place.

#include "fuzz/targets.hpp"

#include <thresher/analysis/definition.hpp>
#include <thresher/core/input_error.hpp>
#include <thresher/events/detail/program.hpp>

namespace thresher::tests::fuzz {
namespace {

constexpr char const* sample = R"toml(weight = "run / 2"
objects.l = { from = ["Electron", "Muon"], fields = { x = "pt * 2" }, keep = "x > 1 and not eta < 0", sort = "-x" }
objects.j = { from = "Jet", keep = "all(dr(self, l[l.pt > 10]) >= 0.4)" }
objects.s = { from = "Jet", fields = { pt = "pt * 2", m = "Muon[floor(btag)].pt" } }
candidates.q.of = { a = "j", b = "Jet" }
candidates.z = { of = { a = "l", b = "l" }, keep = "a.charge != b.charge", best = "abs(mass(a + b) - 91.2)" }
candidates.p = { of = { a = "j", b = "l" }, keep = "b != z.a" }
values = { h = "sum(j.pt)", k = "j[argmax(j.btag)]", d = "sum(s.pt - Jet.pt) + min(dr(j, Jet))" }
cuts.c = "count(l) >= 2 or 1 < h < 9 or not all(s.m > d)"
histograms.h = { fill = ["p.mass", "mt(k, MET)"], bins = [[2, 0, 1], { edges = [1, 2] }], where = "p.a.pt > h" }
columns.t = { where = "h > 1", a = "where(run & 1, l[0].origin, entry)" }
skim.keep = ["j", "MET", "h"]
)toml";

constexpr char const* with_samples = R"toml(normalisation = { luminosity = 2, generator_weight = "run" }
samples = { a = { files = "a", cross_section = 3, process = "p" }, d = { files = ["b"], data = true } }
defaults.HLT_x = true
values = { s = "'up'", w = "where(is_data, 1, prod(Jet[:2].btag))", n = "nearest(Muon, Jet[1:], 0.4)" }
regions = { 4j = "HLT_x and run & 1 << 0x2", b = { c = "any(Jet[Muon.charge].pt > w)" } }
histograms.h = { fill = ["n.pt", "Muon.charge"], bins = [[2, 0, 1], { categories = [1, -1] }], regions = "b" }
histograms.g = { fill = "correction('c', 'all', MET.pt, s, run)", bins = [2, 0, 1], label = "x" }
variations.j = { Jet.pt = "pt * normal(run, self)", s = "'down'", samples = "p" }
variations.w = { weight = "weight * Jet[i].pt", each = 2, MET_pt = "w" }
)toml";

constexpr char const* correction_set = R"json({"schema_version": 2, "corrections": [{"name": "one",
"generic_formulas": [{"parser": "TFormula", "expression": "[0]*x[0]^-2", "variables": ["x"]}],
"data": {"nodetype": "transform", "input": "n", "rule": 2, "content": {"nodetype": "multibinning",
"inputs": ["x", "n"], "edges": [[0, 1, Infinity], {"n": 1, "low": 0, "high": 9}], "flow": 3, "content": [
{"nodetype": "category", "input": "s", "default": 1, "content": [{"key": "up", "value": {"nodetype": "formula",
"parser": "TFormula", "expression": "max(-x, 1.5e3)*(x<[1]&&erf(x)>0)", "variables": ["x"], "parameters": [1, 2]}}]},
{"nodetype": "category", "input": "n", "content": [{"key": 5, "value": {"nodetype": "binning", "input": "x",
"edges": [1, 2], "flow": "error", "content": [{"nodetype": "formularef", "index": 0, "parameters": [4]}]}}]}]}}}],
"compound_corrections": [{"name": "all", "inputs_update": ["x"], "input_op": "*", "output_op": "+", "stack": ["one"],
"inputs": [{"name": "x", "type": "real"}, {"name": "s", "type": "string"}, {"name": "n", "type": "int"}]}]})json";

constexpr char const* fileset =
    R"json({"a": {"files": {"x": "Events", "y": {"object_path": "T", "steps": [[0, 9]], "num_entries": 9}}},
"/b/c": {"files": ["z"], "treename": "T", "metadata": {"xsec": 2, "process": "p", "variation": "v"}}, "d": ["w"],
"e": {"files": ["u"], "metadata": {"isMC": false}}})json";

void check_jumps(analysis::Compiled const& compiled) {
  detail::Program const& program = *std::get<events::Recipe::Interpreted>(compiled.recipe.kernels);
  for (auto const& step : program.steps) {
    for (int at = step.code_begin; at < step.code_end; ++at)
      expect(program.code[at].jump > at - step.code_begin, "a jump goes backwards");
  }
}

/// The analysis finds its corrections in the file "c". Any `datasets` are its fileset, "a.json".
bool compile(std::string const& text, std::string const& corrections, std::optional<std::string> const& datasets) {
  using namespace events;
  std::vector<std::string> const fields{"pt", "eta", "phi", "mass", "charge", "btag"};
  Schema schema{{{{"Electron", fields}, {"Muon", fields}, {"Jet", fields}}, {"MET_pt", "MET_phi", "run"}},
                [](ColumnKey const& key) {
                  return key.field == "run" || key.field == "charge" ? NumberType::of<std::int32_t>()
                                                                     : NumberType::of<float>();
                }};
  schema.inputs = {{"in", "in", std::make_shared<Contents>(schema.contents)}};
  try {
    auto const read = [&](std::filesystem::path const& path, std::size_t /*most*/) {
      return path == "c" ? corrections : datasets.value_or(R"({"1": [[2, 3]]})");
    };
    auto const definition = analysis::parse("a.toml", text, read, datasets ? "a.json" : "");
    if (definition.samples.empty()) check_jumps(definition.compile(schema));
    for (auto const& each : definition.samples) check_jumps(definition.compile_sample(schema, each, !each.is_data));
    return true;
  } catch (InputError const& refusal) {
    std::string_view const cause = refusal.what();
    if (!cause.starts_with("a.toml:") && !cause.starts_with("a.json:")) throw;
    return false;
  }
}

}  // namespace

Target analyses() {
  return {
      "analyses", [](std::string const& text) { return compile(text, correction_set, {}); }, {sample, with_samples}};
}

Target corrections() {
  return {"corrections", [](std::string const& text) { return compile(with_samples, text, {}); }, {correction_set}};
}

Target filesets() {
  return {"filesets", [](std::string const& text) { return compile(with_samples, correction_set, text); }, {fileset}};
}

}  // namespace thresher::tests::fuzz
