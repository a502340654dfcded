#include "analysis/runner.hpp"
#include "device.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/events/detail/analyser.hpp>
#include <thresher/io/events/names.hpp>

namespace thresher::jobs::analysis {
namespace {

using detail::Fault;

std::string explain(Fault fault, Compiled const& compiled) {
  if (fault.cause == Fault::inexact_integer) {
    return message("event ", fault.event,
                   " has a whole number that is NaN, infinite, or 2^53 or more, which can be kept as a column, but not "
                   "computed with");
  }
  if (fault.cause == Fault::bad_weight) {
    std::string const suspects =
        compiled.may_lack_weight.empty()
            ? ""
            : message(". It can be missing in the histograms ", io::events::list_names(compiled.may_lack_weight),
                      ", whose 'where' can also leave such entries out");
    return message("event ", fault.event,
                   " has a weight that is missing, NaN, or 2^64 or more in magnitude; fill_none(..., 1) gives a "
                   "missing one a value",
                   suspects);
  }
  return message(compiled.step_places.at(fault.cause - Fault::first_step), ": event ", fault.event,
                 " has more than the limit of 2^32 combinations; cut such events, or select fewer objects");
}

template <class Exec>
struct Work {
  Compiled const& compiled;
  Run const& run;
  std::unique_ptr<detail::EventAnalyser<Exec>> analyser;
  Totals totals;
};

template <class Exec>
class AnalysisBatch : public Batch<Exec> {
 public:
  static_assert(Pipeline<Exec>::lanes <= detail::EventAnalyser<Exec>::lanes);

  AnalysisBatch(Work<Exec>& work, Block block) : work_(work), block_(std::move(block)) {}

  std::size_t input_bytes() const override { return block_.bytes; }
  void read(std::span<std::byte> input) override { block_.read(input); }

  void submit(Exec const& exec, int lane, Bytes input) override {
    detail::EventColumns columns{block_.first_event, block_.events, {}, block_.objects};
    for (std::size_t const position : block_.positions) columns.buffers.push_back(input.data() + position);
    work_.analyser->submit(exec, lane, columns);
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
    detail::Analysed const analysed = work_.analyser->collect(lane);
    if (analysed.fault) throw std::runtime_error(explain(*analysed.fault, work_.compiled));
    Totals& totals = work_.totals;
    totals.events += block_.events;
    totals.stored_bytes += block_.stored_bytes;
    for (std::size_t list = 0; list < analysed.totals.size(); ++list) totals.selected[list] += analysed.totals[list];
    work_.run.callbacks.report(totals.events, work_.run.events);
    std::vector<Bytes> outputs;
    for (auto const& table : work_.compiled.tables) {
      for (auto const& column : table.columns) outputs.push_back(analysed.outputs[column.buffer]);
    }
    return outputs;
  }

  void write(std::span<Bytes const> outputs) override { work_.run.write(outputs); }

 private:
  Work<Exec>& work_;
  Block block_;
};

template <class Exec>
Totals run_on(Exec const& exec, Compiled const& compiled, Run const& run) {
  using EventAnalyser = detail::EventAnalyser<Exec>;
  KernelTimer<Exec> kernel_timer(exec, run.timings);
  Work<Exec> work{compiled,
                  run,
                  compiled.adl_queries != 0 ? EventAnalyser::of_adl(exec, compiled.program, compiled.adl_queries)
                                            : EventAnalyser::interpreting(exec, compiled.program),
                  {}};
  work.totals.selected.resize(compiled.program.lists.size());
  Pipeline<Exec> pipeline({run.readers > 0 ? run.readers : engine::default_readers(exec), run.timings});
  pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
    auto block = run.next();
    if (!block) return nullptr;
    return std::make_unique<AnalysisBatch<Exec>>(work, std::move(*block));
  });
  work.totals.tallies = work.analyser->tallies(exec);
  kernel_timer.finish();
  return std::move(work.totals);
}

}  // namespace

Totals run(Compiled const& compiled, Run const& run) {
  return engine::on({run.backend}, [&](auto const& exec) { return run_on(exec, compiled, run); });
}

}  // namespace thresher::jobs::analysis
