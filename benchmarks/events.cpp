#include "device_step.hpp"
#include "events/job.hpp"

#include <thresher/events/dilepton.hpp>

#include <unistd.h>

#include <future>
#include <numeric>

namespace thresher::benchmarks {
namespace {

using jobs::PerFlavour;

constexpr PerFlavour<LeptonCuts> standard_cuts{electron_cuts, muon_cuts};

io::events::EventTable open_leptons(Settings const& settings) {
  require(!settings.events_file.empty(), "name a file from `thresher simulate events` with --events-file");
  auto const requests = jobs::define_analysis({}).fixed_requests;
  return io::events::Catalogue::find({settings.events_file, ""}, {.only = requests}).open(requests);
}

template <class T, class Exec>
Vector<T, Exec> load(io::Column const& column) {
  auto host = allocate<T>(Kokkos::OpenMP(), "thresher::benchmark::column", column.size());
  constexpr Index pieces = 16;
  std::vector<std::future<void>> reads;
  for (Index piece = 0; piece < pieces; ++piece) {
    Index const begin = column.size() * piece / pieces;
    std::span const part(host.data() + begin, column.size() * (piece + 1) / pieces - begin);
    reads.push_back(std::async(std::launch::async, [&column, begin, part] { column.read(begin, part); }));
  }
  for (auto& read : reads) read.get();
  return Kokkos::create_mirror_view_and_copy(typename Exec::memory_space(), host);
}

/// Takes both flavours from columns on the device to ordered masses on the device.
template <class Real, class Exec>
struct LeptonsOnDevice {
  explicit LeptonsOnDevice(Settings const& settings) {
    auto const table = open_leptons(settings);
    for (std::size_t f = 0; f < jobs::flavour_count; ++f) {
      auto const& collection = table.collections[f];
      if (!collection || collection->boundaries[0].kind == io::events::Boundaries::Kind::counts) {
        throw std::invalid_argument("the events file needs both flavours, with offsets");
      }
      leptons[f] = {load<Index, Exec>(*collection->boundaries[0].column),
                    load<Real, Exec>(*collection->fields.at(0).values), load<Real, Exec>(*collection->fields[1].values),
                    load<Real, Exec>(*collection->fields[2].values)};
      plans.emplace_back(Exec(), table.events);
      std::size_t const cut_columns = std::isinf(standard_cuts[f].max_abs_eta) ? 1 : 2;
      bytes += leptons[f].offsets.size() * sizeof(Index) + cut_columns * leptons[f].pt.size() * sizeof(Real);
    }
  }

  void run(Exec const& exec) {
    for (std::size_t f = 0; f < plans.size(); ++f) plans[f].submit(exec, leptons[f], {.cuts = standard_cuts[f]});
    for (std::size_t f = 0; f < plans.size(); ++f) pairs[f] = plans[f].collect();
  }

  double sum_of_masses() const {
    double sum = 0;
    for (auto const& found : pairs) {
      auto const mass = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), found.mass);
      sum += std::reduce(mass.data(), mass.data() + mass.size());
    }
    return sum;
  }

  PerFlavour<Leptons<Real, Exec>> leptons;
  std::vector<DileptonPlan<Exec>> plans;
  PerFlavour<Dileptons<Exec>> pairs;
  std::size_t bytes = 0;
};

template <class Real, class Exec>
Prepared on_device(Settings const& settings) {
  auto const state = std::make_shared<LeptonsOnDevice<Real, Exec>>(settings);
  return {static_cast<double>(state->bytes), timed<Exec>([=](Exec const& exec) { state->run(exec); }),
          [=] { return state->sum_of_masses(); }};
}

/// Times the whole job, with its buffers made afresh and its output synced to disk.
template <class Exec>
Prepared from_file(Settings const& settings) {
  jobs::EventsOptions options{
      .inputs = {settings.events_file},
      .output = {std::filesystem::temp_directory_path() / message("thresher-benchmark-", ::getpid(), ".h5")},
      .execution = {is_gpu<Exec> ? jobs::Backend::cuda : jobs::Backend::openmp}};
  auto const table = open_leptons(settings);
  double bytes = 0;
  auto const add = [&](io::Column const& column) { bytes += static_cast<double>(column.size() * column.type().bytes); };
  for (auto const& slot : table.collections) {
    auto const collection = slot.value_or(io::events::Collection{});
    for (auto const& boundaries : collection.boundaries) add(*boundaries.column);
    for (auto const& field : collection.fields) add(*field.values);
  }
  return {bytes, [options] {
            double const seconds = jobs::run_events(options).seconds;
            std::filesystem::remove(options.output.path);
            return seconds;
          }};
}

}  // namespace

void add_event_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    steps.push_back({step_name<Exec>("dilepton_f64"), on_device<double, Exec>});
    steps.push_back({step_name<Exec>("dilepton_f32"), on_device<float, Exec>});
    steps.push_back({step_name<Exec>("dilepton_file"), from_file<Exec>});
  });
}

}  // namespace thresher::benchmarks
