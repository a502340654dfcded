// An analysis file of any bytes is compiled, or refused with its place.

#include <thresher/jobs/analysis/compiled.hpp>
#include <thresher/tests/fuzz/targets.hpp>

namespace thresher::tests {

bool fuzz_analysis(std::string const& text) {
  using namespace jobs::analysis;
  std::vector<std::string> const fields{"pt", "eta", "phi", "mass", "charge", "btag"};
  Schema const schema{{{{"Electron", fields}, {"Muon", fields}, {"Jet", fields}}, {"MET_pt", "MET_phi", "run"}},
                      [](ColumnKey const& key) {
                        return key.field == "run" || key.field == "charge" ? io::NumberType::of<std::int32_t>()
                                                                           : io::NumberType::of<float>();
                      }};
  try {
    detail::Program const program = Compiled::of(Document::parse("a.toml", text), schema).program;
    for (auto const& step : program.steps) {
      for (int at = step.code_begin; at < step.code_end; ++at) {
        if (program.code[at].jump <= at - step.code_begin) throw std::logic_error("a jump goes backwards");
      }
    }
    return true;
  } catch (io::Error const& refusal) {
    if (!std::string_view(refusal.what()).starts_with("a.toml:")) throw;
    return false;
  }
}

}  // namespace thresher::tests
