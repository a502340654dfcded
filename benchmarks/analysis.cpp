// These steps time the ADL queries and analysis files, from columns on the device to histograms and columns there.

#include "device_step.hpp"
#include "events/job.hpp"

#include <thresher/events/analyser.hpp>
#include <thresher/events/dilepton.hpp>

namespace thresher::benchmarks {
namespace {

using events::Block;

/// Holds all events of the file as one block on the device.
template <class Exec>
struct Load {
  Load(Settings const& settings, std::string const& name) : job({.inputs = {settings.events_file}, .analysis = name}) {
    auto const& requests = job.compiled().requests;
    block.parts.resize(requests.size(), Block::Part{});
    // Each part has its offsets, and then its fields.
    std::vector<std::vector<std::vector<char>>> columns(requests.size());
    auto const next = job.dataset().stretches(requests, {0, job.work().end, jobs::EventsOptions::max_batch_bytes});
    events::EventStretch const whole = next().value();
    std::vector<char> bytes;
    while (auto const planned = whole.next_block()) {
      bytes.resize(planned->block.bytes);
      planned->read(std::as_writable_bytes(std::span(bytes)));
      for (std::size_t r = 0; r < requests.size(); ++r) append(planned->block, r, bytes.data(), columns[r]);
      block.events += planned->block.events;
    }
    for (auto const& part : columns) {
      for (auto const& column : part) block.bytes += padded(column.size());
    }
    storage = allocate<char>(Exec(), "thresher::benchmark::block", static_cast<Index>(block.bytes));
    Index position = 0;
    for (std::size_t r = 0; r < requests.size(); ++r) {
      for (std::size_t c = 0; c < columns[r].size(); ++c) {
        auto const& column = columns[r][c];
        (c == 0 ? part(r).offsets : part(r).fields.emplace_back()) = position;
        Kokkos::deep_copy(slice(storage, position, position + std::ssize(column)),
                          HostVector<char const>(column.data(), column.size()));
        position += padded(column.size());
      }
    }
  }

  void append(Block const& more, std::size_t r, char* bytes, std::vector<std::vector<char>>& columns) {
    Block::Part const& own = more.parts[r].value();
    columns.resize(1 + own.fields.size());
    auto const add = [&](std::size_t c, char const* first, std::size_t size) {
      columns[c].reserve(16 * job.work().end);
      columns[c].insert(columns[c].end(), first, first + size);
    };
    if (!job.compiled().requests[r].is_scalar()) {
      std::span const all(reinterpret_cast<Index*>(bytes + own.offsets), more.events + 1);
      for (Index& offset : all) offset += part(r).objects;
      auto const fresh = all.subspan(block.events > 0 ? 1 : 0);
      add(0, reinterpret_cast<char const*>(fresh.data()), fresh.size_bytes());
    }
    for (std::size_t f = 0; f < own.fields.size(); ++f)
      add(1 + f, bytes + own.fields[f], own.objects * own.types[f].bytes);
    part(r).objects += own.objects;
    part(r).types = own.types;
  }

  static std::size_t padded(std::size_t bytes) { return (bytes + 255) / 256 * 256; }
  Block::Part& part(std::size_t r) { return block.parts[r].value(); }
  std::byte const* data() const { return reinterpret_cast<std::byte const*>(storage.data()); }

  jobs::EventsJob job;
  Block block;
  Vector<char, Exec> storage;
};

/// `queries` has a bit for each compiled one; without any, `name` is an analysis file.
template <class Exec>
Prepared analysed(Settings const& settings, std::string const& name, unsigned queries) {
  auto const load = std::make_shared<Load<Exec>>(settings, name);
  events::Recipe recipe = load->job.compiled().recipe;
  if (queries != 0) std::get<events::Recipe::Adl>(recipe.kernels).queries = queries;
  std::shared_ptr<events::Analyser<Exec>> const analyser = events::Analyser<Exec>::of(Exec(), recipe);
  bool const is_adl = name.find("adl") != std::string::npos;
  return {0, timed<Exec>([analyser, load](Exec const& exec) { analyser->submit(exec, 0, load->block, load->data()); }),
          [analyser, load, is_adl] {
            double sum = 0;
            for (auto const& histogram : analyser->histograms()) {
              auto const values = histogram.values(Exec());
              for (std::size_t b = 0; b < values.bins.size(); ++b)
                sum += values.bins[b].weight * static_cast<double>(is_adl ? b + 1 : 1);
              sum += is_adl ? 0 : values.overflow.weight;
            }
            return sum;
          }};
}

/// Times the compiled form on the same load, without its histograms.
template <class Exec>
Prepared dilepton(Settings const& settings) {
  auto const load = std::make_shared<Load<Exec>>(settings, "adl");
  require(load->part(0).types.front() == NumberType::of<float>(), "this step needs a file of float32");
  auto const plans = std::make_shared<std::vector<DileptonPlan<Exec>>>();
  for (int f = 0; f < 2; ++f) plans->emplace_back(Exec(), load->block.events);
  auto const run = [=](Exec const& exec) {
    for (int f = 0; f < 2; ++f) {
      Block::Part const& part = load->part(f);
      auto const field = [&](int i) {
        return Vector<float const, Exec>(reinterpret_cast<float const*>(load->data() + part.fields[i]), part.objects);
      };
      Vector<Index const, Exec> const offsets(reinterpret_cast<Index const*>(load->data() + part.offsets),
                                              load->block.events + 1);
      (*plans)[f].submit(exec, Leptons<float, Exec>{offsets, field(0), field(1), field(2)},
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
    steps.push_back({step_name<Exec>("adl_all", "file"),
                     [](Settings const& s) { return analysed<Exec>(s, "docs/examples/adl.toml", 0); }});
    steps.push_back({step_name<Exec>("adl_dilepton"), dilepton<Exec>});
    steps.push_back({step_name<Exec>("adl_dilepton", "file"),
                     [](Settings const& s) { return analysed<Exec>(s, "docs/examples/dilepton.toml", 0); }});
    steps.push_back({step_name<Exec>("variations_nominal"),
                     [](Settings const& s) { return analysed<Exec>(s, "benchmarks/analyses/nominal.toml", 0); }});
    steps.push_back({step_name<Exec>("variations_twenty_weights"), [](Settings const& s) {
                       return analysed<Exec>(s, "benchmarks/analyses/twenty_weights.toml", 0);
                     }});
  });
}

}  // namespace thresher::benchmarks
