#include "events/adl_queries.hpp"

#include <thresher/events/detail/adl_inputs.hpp>
#include <thresher/events/detail/analyser.hpp>

namespace thresher::detail {
namespace {

template <class Exec>
class AdlAnalyser : public EventAnalyser<Exec> {
 public:
  AdlAnalyser(Exec const& exec, Program const& program, unsigned queries)
      : EventAnalyser<Exec>(exec, program),
        program_(program),
        queries_(queries),
        scratch_{{exec, 0}, {}, {}, {exec, 0, 0}} {}

  void submit(Exec const& exec, int /*lane*/, EventColumns const& columns) override {
    auto const electrons = particles(columns, 0);
    auto const muons = particles(columns, 1);
    auto const jets = particles(columns, 2);
    adl::Met const met{column(columns, 3 * buffers_each), column(columns, 3 * buffers_each + 1)};
    auto scratch = scratch_for(exec, columns.events, electrons.lists.objects + muons.lists.objects, jets.lists.objects);
    auto const fill = [&](int histogram) { return this->filler(histogram); };
    auto const query = [&](int number, auto const& run) {
      if ((queries_ >> (number - 1) & 1) == 0) return;
      ProfiledRegion const region(message("thresher::adl::q", number));
      run();
    };
    query(1, [&] { adl::q1(exec, columns.events, met, fill(0)); });
    query(2, [&] { adl::q2(exec, jets, fill(1)); });
    query(3, [&] { adl::q3(exec, jets, fill(2)); });
    query(4, [&] { adl::q4(exec, scratch, jets, met, fill(3)); });
    query(5, [&] { adl::q5(exec, scratch, muons, met, fill(4)); });
    query(6, [&] { adl::q6(exec, scratch, jets, fill(5), fill(6)); });
    query(7, [&] { adl::q7(exec, scratch, jets, electrons, muons, fill(7)); });
    query(8, [&] { adl::q8(exec, scratch, electrons, muons, met, fill(8)); });
  }

  Analysed collect(int /*lane*/) override { return {}; }

 private:
  static constexpr int buffers_each = 1 + static_cast<int>(adl::jet_fields.size());

  adl::Column column(EventColumns const& columns, int buffer) const {
    return {columns.buffers.at(buffer), program_.buffers[buffer].type == Source::f64};
  }

  adl::Particles<Exec> particles(EventColumns const& columns, int list) const {
    auto const field = [&](int f) { return column(columns, list * buffers_each + 1 + f); };
    Vector<Index const, Exec> const offsets(static_cast<Index const*>(columns.buffers.at(list * buffers_each)),
                                            columns.events + 1);
    return {{offsets, columns.objects.at(list)}, field(0), field(1), field(2), field(3), field(4), field(4)};
  }

  adl::Scratch<Exec> scratch_for(Exec const& exec, Index events, Index leptons, Index jets) {
    auto const grow = [&](auto& view, char const* label, Index size) {
      if (length(view) < size) view = allocate<ElementOf<std::decay_t<decltype(view)>>>(exec, label, size + size / 8);
    };
    if (events > scratch_.work.marks.capacity()) scratch_.work.marks = Marks<Exec>(exec, events + events / 8);
    grow(scratch_.vectors, "thresher::adl::vectors", max(leptons, jets));
    grow(scratch_.numbers, "thresher::adl::numbers", jets);
    grow(scratch_.leptons.offsets, "thresher::adl::lepton_offsets", events + 1);
    grow(scratch_.leptons.index, "thresher::adl::leptons", leptons);
    adl::Scratch<Exec> fitted = scratch_;
    fitted.leptons.offsets = slice(scratch_.leptons.offsets, 0, events + 1);
    fitted.leptons.index = slice(scratch_.leptons.index, 0, leptons);
    return fitted;
  }

  Program const& program_;
  unsigned queries_;
  adl::Scratch<Exec> scratch_;
};

}  // namespace

template <class Exec>
std::unique_ptr<EventAnalyser<Exec>> EventAnalyser<Exec>::of_adl(Exec const& exec, Program const& program,
                                                                 unsigned queries) {
  return std::make_unique<AdlAnalyser<Exec>>(exec, program, queries);
}

#define THRESHER_INSTANTIATE(Exec) \
  template std::unique_ptr<EventAnalyser<Exec>> EventAnalyser<Exec>::of_adl(Exec const&, Program const&, unsigned);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
