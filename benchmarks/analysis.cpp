// The ADL queries and analysis files, from columns on the device to histograms and columns there.

#include "analysis/inputs.hpp"
#include "device_step.hpp"

#include <thresher/events/detail/analyser.hpp>
#include <thresher/events/dilepton.hpp>

#include <numeric>

namespace thresher::benchmarks {
namespace {

namespace analysis = jobs::analysis;

/// All events of the file as one block on the device.
template <class Exec>
struct Load {
  Load(Settings const& settings, std::string const& name)
      : options{.inputs = {settings.events_file}, .output = {}, .batch_bytes = jobs::EventsOptions::max_batch_bytes},
        inputs(options, name, "btag") {
    auto const& compiled = inputs.compiled();
    std::vector<std::vector<char>> whole(compiled.program.buffers.size());
    columns.objects.resize(compiled.program.lists.size());
    for (auto const& input : compiled.inputs) whole[input.buffer].reserve(16 * inputs.survey().range.end);
    auto const next = inputs.blocks(options, inputs.survey().range);
    while (auto const block = next()) append(*block, whole);
    for (auto const& column : whole) {
      auto const& view =
          storage.emplace_back(allocate<char>(Exec(), "thresher::benchmark::column", std::ssize(column)));
      Kokkos::deep_copy(view, HostVector<char const>(column.data(), column.size()));
      columns.buffers.push_back(view.data());
    }
  }

  void append(analysis::Block const& block, std::vector<std::vector<char>>& whole) {
    bytes.resize(std::max(bytes.size(), block.bytes));
    block.read(std::as_writable_bytes(std::span(bytes).first(block.bytes)));
    for (auto const& input : inputs.compiled().inputs) {
      auto const& buffer = inputs.compiled().program.buffers[input.buffer];
      char* const values = bytes.data() + block.positions[input.buffer];
      bool const is_offsets = input.list != detail::Program::none;
      Index const count = is_offsets                           ? block.events + 1
                          : buffer.of == detail::Program::none ? block.events
                                                               : block.objects[buffer.of];
      for (Index e = 0; is_offsets && e < count; ++e)
        reinterpret_cast<Index*>(values)[e] += columns.objects[input.list];
      Index const repeated = is_offsets && columns.events > 0 ? sizeof(Index) : 0;
      whole[input.buffer].insert(whole[input.buffer].end(), values + repeated, values + count * bytes_of(buffer.type));
    }
    std::ranges::transform(columns.objects, block.objects, columns.objects.begin(), std::plus{});
    columns.events += block.events;
  }

  jobs::EventsOptions options;
  analysis::Inputs inputs;
  std::vector<char> bytes;
  std::vector<Vector<char, Exec>> storage;
  detail::EventColumns columns;
};

/// `queries` has a bit for each compiled one; without any, `name` is an example.
template <class Exec>
Prepared analysed(Settings const& settings, std::string const& name, unsigned queries) {
  using EventAnalyser = detail::EventAnalyser<Exec>;
  auto const load = std::make_shared<Load<Exec>>(settings, queries == 0 ? "docs/examples/" + name + ".toml" : name);
  auto const& program = load->inputs.compiled().program;
  std::shared_ptr<EventAnalyser> const analyser =
      queries == 0 ? EventAnalyser::interpreting(Exec(), program) : EventAnalyser::of_adl(Exec(), program, queries);
  return {0, timed<Exec>([analyser, load](Exec const& exec) { analyser->submit(exec, 0, load->columns); }),
          [analyser, load, name] {
            double sum = 0;
            for (detail::Tally const& tally : analyser->tallies(Exec())) {
              auto const values = tally.values();
              for (std::size_t b = 0; b < values.bins.size(); ++b)
                sum += values.bins[b].weight * static_cast<double>(name == "adl" ? b + 1 : 1);
              sum += name == "adl" ? 0 : values.overflow.weight;
            }
            return sum;
          }};
}

/// The compiled form on the same load, without its histograms.
template <class Exec>
Prepared dilepton(Settings const& settings) {
  auto const load = std::make_shared<Load<Exec>>(settings, "adl");
  auto const plans = std::make_shared<std::vector<DileptonPlan<Exec>>>();
  for (int f = 0; f < 2; ++f) plans->emplace_back(Exec(), load->columns.events);
  auto const run = [=](Exec const& exec) {
    detail::EventColumns const& columns = load->columns;
    for (int f = 0; f < 2; ++f) {
      auto const field = [&](int i) {
        return Vector<float const, Exec>(static_cast<float const*>(columns.buffers[6 * f + i]), columns.objects[f]);
      };
      Vector<Index const, Exec> const offsets(static_cast<Index const*>(columns.buffers[6 * f]), columns.events + 1);
      (*plans)[f].submit(exec, Leptons<float, Exec>{offsets, field(1), field(2), field(3)},
                         {f == 0 ? electron_cuts : muon_cuts});
    }
  };
  return {0, timed<Exec>(run),
          [=] { return static_cast<double>((*plans)[0].collect().mass.size() + (*plans)[1].collect().mass.size()); }};
}

}  // namespace

void add_analysis_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    for (unsigned q = 0; q < 8; ++q) {
      steps.push_back({step_name<Exec>(message("adl_q", q + 1)),
                       [=](Settings const& s) { return analysed<Exec>(s, "adl", 1U << q); }});
    }
    steps.push_back({step_name<Exec>("adl_all"), [](Settings const& s) { return analysed<Exec>(s, "adl", 0xFF); }});
    steps.push_back(
        {step_name<Exec>("adl_all", "file"), [](Settings const& s) { return analysed<Exec>(s, "adl", 0); }});
    steps.push_back({step_name<Exec>("adl_dilepton"), dilepton<Exec>});
    steps.push_back(
        {step_name<Exec>("adl_dilepton", "file"), [](Settings const& s) { return analysed<Exec>(s, "dilepton", 0); }});
  });
}

}  // namespace thresher::benchmarks
