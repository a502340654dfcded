// These steps take frames on the device to a sub-pixel image, and fit a Gaussian for each pixel of a MOENCH.

#include "frame_load.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/fitting/fitter.hpp>
#include <thresher/photons/interpolator.hpp>

#include <random>

namespace thresher::benchmarks {
namespace {

/// Does the work of the step clusters_3x3, and places each photon too.
template <class Exec>
class ImageOnDevice : public FrameLoad<Exec> {
 public:
  explicit ImageOnDevice(Settings const& settings)
      : FrameLoad<Exec>(settings, {}), uploaded_(this->frames.on_device()) {
    for (int i = 0; i < (is_gpu<Exec> ? 2 : 1); ++i)
      workspaces_.emplace_back(*this->finder, this->finder->usual_batch(), NumberType::of<std::int32_t>());
    EtaHistogram<Exec> histogram(this->queue.exec(), {});
    search([&](ClusterArrays const& found) { histogram.add(found.data); });
    ClusterOptions const& options = this->finder->options();
    interpolator_ = std::make_unique<Interpolator<Exec>>(
        this->queue.exec(), Interpolation{histogram.flat_field(), false, options.rows, options.cols});
  }

  double run() {
    this->clusters = 0;
    return this->seconds_for([&] {
      search([&](ClusterArrays const& found) {
        interpolator_->add(found);
        this->clusters += found.x.size();
      });
    });
  }

 private:
  void search(std::function<void(ClusterArrays const&)> const& use) {
    Index const batch = workspaces_.front().capacity();
    Index const batches = detail::divide_up(this->frames.count, batch);
    Index const lanes = std::ssize(workspaces_);
    for (Index b = 0; b < batches + lanes; ++b) {
      auto& workspace = workspaces_[b % lanes];
      if (b >= lanes) use(this->finder->collect(workspace));
      if (b < batches) this->finder->submit(this->frames.part(uploaded_.data(), b * batch, batch), workspace);
    }
  }

  Vector<char, Exec> uploaded_;
  std::vector<AnyClusterBatch<Exec>> workspaces_;
  std::unique_ptr<Interpolator<Exec>> interpolator_;
};

template <class Exec>
Prepared subpixel_image(Settings const& settings) {
  auto const state = std::make_shared<ImageOnDevice<Exec>>(settings);
  return {static_cast<double>(state->frames.bytes.size()), [=] { return state->run(); },
          [=] { return static_cast<double>(state->clusters); }};
}

/// Its checksum counts the fits that converged.
template <class Exec>
Prepared gaussian_fits(Settings const& settings) {
  constexpr Index points = 100;
  constexpr Index distinct = 1000;
  Index const curves = std::clamp<Index>(settings.elements / points, 1, 160'000);
  std::vector<double> x(points);
  for (Index i = 0; i < points; ++i) x[i] = 900 + 6 * static_cast<double>(i);
  std::mt19937 engine(1);
  std::vector<std::uint32_t> counts(curves * points);
  for (Index i = 0; i < std::ssize(counts); ++i) {
    double const z = (x[i % points] - 1200) / 45;
    counts[i] = i < distinct * points ? std::poisson_distribution<std::uint32_t>(200 * std::exp(-z * z / 2))(engine)
                                      : counts[i - distinct * points];
  }
  Exec const exec;
  char const* const label = "thresher::benchmark::fits";
  auto const y = to_device(exec, label, counts);
  Fits<Exec> const fits{allocate<double>(exec, label, 3 * curves), allocate<double>(exec, label, 3 * curves),
                        allocate<double>(exec, label, curves), allocate<std::uint8_t>(exec, label, curves)};
  Fitter<Exec> const fitter(exec, {.x = x, .are_counts = true});
  return {static_cast<double>(curves * (4 * points + 57)), timed<Exec>([=](Exec const& /*exec*/) {
            fitter.fit({y.data(), NumberType::of<std::uint32_t>(), {curves, points}}, {}, fits);
          }),
          [=] { return static_cast<double>(std::ranges::count(to_host(exec, fits.converged), 1)); }};
}

}  // namespace

void add_photon_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    steps.push_back({step_name<Exec>("clusters_to_image"), subpixel_image<Exec>});
    steps.push_back({step_name<Exec>("gaussian_fits"), gaussian_fits<Exec>});
  });
}

}  // namespace thresher::benchmarks
