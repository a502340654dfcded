// An analysis file of any bytes is compiled, or refused with its place.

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

bool compile(std::string const& text) {
  using namespace events;
  std::vector<std::string> const fields{"pt", "eta", "phi", "mass", "charge", "btag"};
  Schema const schema{{{{"Electron", fields}, {"Muon", fields}, {"Jet", fields}}, {"MET_pt", "MET_phi", "run"}},
                      [](ColumnKey const& key) {
                        return key.field == "run" || key.field == "charge" ? NumberType::of<std::int32_t>()
                                                                           : NumberType::of<float>();
                      }};
  try {
    auto const read = [](auto const& /*path*/, std::size_t /*most*/) { return R"({"1": [[2, 3]]})"; };
    Recipe const recipe = analysis::parse("a.toml", text, read).compile(schema).recipe;
    detail::Program const& program = *std::get<Recipe::Interpreted>(recipe.kernels);
    for (auto const& step : program.steps) {
      for (int at = step.code_begin; at < step.code_end; ++at) {
        expect(program.code[at].jump > at - step.code_begin, "a jump goes backwards");
      }
    }
    return true;
  } catch (InputError const& refusal) {
    if (!std::string_view(refusal.what()).starts_with("a.toml:")) throw;
    return false;
  }
}

}  // namespace

Target analyses() { return {"analyses", compile, {sample}}; }

}  // namespace thresher::tests::fuzz
