// This file launches the steps of component_kernels.hpp, and keeps their workspace.

#include "clusters/component_kernels.hpp"
#include "clusters/numbering.hpp"

#include <thresher/clusters/components.hpp>
#include <thresher/frames/correction.hpp>

#include <algorithm>

namespace thresher {
namespace {

/// They are rounded down, so that a float is above one exactly if it is above the product itself.
std::vector<float> thresholds_of(std::vector<double> const& noise, double sigma) {
  std::vector<float> limits(noise.size());
  std::ranges::transform(noise, limits.begin(), [=](double own) {
    auto const limit = static_cast<float>(own * sigma);
    return limit > own * sigma ? std::nextafter(limit, 0.0F) : limit;
  });
  return limits;
}

}  // namespace

/// Holds the thresholds, and the list of the pixels that joined in the last search.
template <class Exec>
struct ComponentFinder<Exec>::State {
  Exec exec;
  int rows;
  int cols;
  Vector<float, Exec> join;
  Vector<float, Exec> seed;
  Vector<std::uint32_t, Exec> bits{};
  Vector<std::int32_t, Exec> links{};
  Vector<Index, Exec> sums{};
  Vector<unsigned long long, Exec> peaks{};
  detail::Numbering<Exec> entry_places{};
  detail::Numbering<Exec> cluster_places{};
  detail::ComponentLaunch launch{};
  Index entries = 0;
  Index clusters = -1;
};

template <class Exec>
ComponentFinder<Exec>::ComponentFinder(Exec const& exec, ComponentOptions const& options) {
  check_frame_shape(options.rows, options.cols);
  require(std::ssize(options.noise) == Index{options.rows} * options.cols, "components: noise has ",
          options.noise.size(), " values, but the frames are ", options.rows, " x ", options.cols);
  require(std::ranges::none_of(options.noise, [](double own) { return own < 0; }), "components: a noise is negative");
  require(options.seed_sigma >= 0 && options.join_sigma >= 0, "components: seed_sigma is ", options.seed_sigma,
          " and join_sigma ", options.join_sigma, ", but neither may be negative");
  auto const limits = [&](double sigma) {
    return to_device(exec, "thresher::components::thresholds", thresholds_of(options.noise, sigma));
  };
  state_ = std::make_unique<State>(
      State{exec, options.rows, options.cols, limits(options.join_sigma), limits(options.seed_sigma)});
}

template <class Exec>
ComponentFinder<Exec>::ComponentFinder(ComponentFinder&&) noexcept = default;
template <class Exec>
ComponentFinder<Exec>& ComponentFinder<Exec>::operator=(ComponentFinder&&) noexcept = default;
template <class Exec>
ComponentFinder<Exec>::~ComponentFinder() = default;

template <class Exec>
Index ComponentFinder<Exec>::search(Array const& frames) {
  using detail::ComponentStep;
  State& s = *state_;
  require(frames.type == NumberType::of<float>() && frames.shape.size() == 3 && frames.shape[1] == s.rows &&
              frames.shape[2] == s.cols,
          "components: the frames must be float32 [frame, ", s.rows, ", ", s.cols, "]");
  s.clusters = -1;
  Index const count = frames.shape[0];
  auto const words = static_cast<int>(detail::divide_up(length(s.join), 32));
  auto& launch = s.launch;
  launch = {static_cast<float const*>(frames.data),
            s.join.data(),
            s.seed.data(),
            s.cols,
            s.rows * s.cols,
            words,
            count,
            detail::at_least(s.exec, s.bits, "thresher::components::bits", count * words)};
  using Bits = detail::JoinBitsKernel<Exec>;
  detail::launch_teams(s.exec, "thresher::components::threshold", count * detail::divide_up(words, Bits::tile),
                       Bits{launch, s.entry_places.begin(s.exec, count * words)});
  s.entries = s.entry_places.finish(s.exec);
  require(s.entries < Index{1} << 31, "components: ", s.entries, " pixels join; give fewer frames at a time");

  launch.entries_before = s.entry_places.positions();
  launch.pixel = detail::at_least(s.exec, s.links, "thresher::components::links", 2 * s.entries);
  launch.parent = launch.pixel + s.entries;
  launch.tally = detail::at_least(s.exec, s.sums, "thresher::components::sums", 2 * s.entries);
  launch.sum = launch.tally + s.entries;
  launch.peak = detail::at_least(s.exec, s.peaks, "thresher::components::peaks", s.entries);
  launch.is_cluster = s.cluster_places.begin(s.exec, s.entries);
  using Kernel = detail::ComponentKernel<Exec>;
  Index const items = std::max<Index>(words, s.entries / std::max<Index>(count, 1));
  int const parts = is_gpu<Exec> ? static_cast<int>(detail::divide_up(items, Kernel::threads)) : 1;
  for (auto const step : {ComponentStep::list, ComponentStep::unite, ComponentStep::measure, ComponentStep::add})
    detail::launch_teams(s.exec, "thresher::components::label", count * parts, Kernel{launch, step, parts});
  return s.clusters = s.cluster_places.finish(s.exec);
}

template <class Exec>
void ComponentFinder<Exec>::copy_to(Components<Exec> const& out) {
  State const& s = *state_;
  require(s.clusters >= 0, "components: copy_to comes after search");
  require(length(out.offsets) == s.launch.frames + 1, "components: there must be ", s.launch.frames + 1, " offsets");
  for (Index const own : {length(out.x), length(out.y), length(out.size), length(out.energy), length(out.peak)})
    require(own == s.clusters, "components: a View has ", own, " elements, but there are ", s.clusters, " clusters");
  detail::launch_each(
      s.exec, "thresher::components::copy", std::max(s.entries, s.launch.frames + 1),
      detail::CopyComponents{s.launch, s.entries, s.cluster_places.positions(), out.offsets.data(), out.x.data(),
                             out.y.data(), out.size.data(), out.energy.data(), out.peak.data()});
}

#define THRESHER_INSTANTIATE(Exec) template class ComponentFinder<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
