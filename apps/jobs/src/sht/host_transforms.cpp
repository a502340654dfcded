#include "sht/host_transforms.hpp"

#include <thresher/sht/analysis.hpp>
#include <thresher/sht/spectra.hpp>

namespace thresher::jobs {

struct HostTransforms::State {
  using Exec = Kokkos::OpenMP;

  explicit State(SkyTask const& own)
      : task(own),
        fields(task.components == 1 ? sht::Fields::scalar : sht::Fields::tqu),
        plan(exec, sht::Grid::healpix(task.nside), {task.band.lmax, task.band.mmax, task.components == 3}) {}

  sht::Maps<double, Exec> view(std::span<double const> maps) const {
    return sht::Maps<double, Exec>(const_cast<double*>(maps.data()), task.components, task.pixels());
  }
  sht::Alm<double, Exec> view(std::span<Coefficient const> alm) const {
    return sht::Alm<double, Exec>(reinterpret_cast<Kokkos::complex<double>*>(const_cast<Coefficient*>(alm.data())),
                                  task.components, task.band.size());
  }
  void wait() const { fence(exec, "thresher::sht::verify"); }

  SkyTask const& task;
  Exec exec;
  sht::Fields fields;
  sht::Plan<Exec> plan;
};

HostTransforms::HostTransforms(SkyTask const& task) : state_(std::make_unique<State>(task)) {}
HostTransforms::~HostTransforms() = default;

void HostTransforms::synthesis(std::span<Coefficient const> alm, std::span<double> maps) {
  state_->plan.synthesis(state_->view(alm), state_->view(maps), state_->fields);
  state_->wait();
}

void HostTransforms::adjoint(std::span<double const> maps, std::span<Coefficient> alm) {
  state_->plan.adjoint(state_->view(maps), state_->view(alm), state_->fields);
  state_->wait();
}

sht::Fit HostTransforms::least_squares(std::span<double const> maps, std::span<Coefficient> alm,
                                       std::function<void()> const& before_pass) {
  SkyTask const& task = state_->task;
  detail::PlanAccess::transformer(state_->plan).before_pass = before_pass;
  sht::Analysis<State::Exec> analysis(state_->plan, {state_->fields, task.ring_weights, task.pixel_weights});
  return analysis.least_squares(state_->view(maps), state_->view(alm), task.least_squares.value()).front();
}

void HostTransforms::draw_white(std::int64_t sky, std::span<Coefficient> alm) {
  SkyTask const& task = state_->task;
  int const degrees = task.band.lmax + 1;
  // TT, EE and BB are 1, and the others are 0.
  std::vector<double> power(task.input_size());
  std::fill_n(power.begin(), task.components * degrees, 1);
  sht::random_alm(state_->exec, task.band,
                  sht::Spectra<double, State::Exec>(power.data(), power.size() / degrees, degrees), state_->view(alm),
                  {task.seed, static_cast<std::uint64_t>(sky)});
  state_->wait();
}

}  // namespace thresher::jobs
