#include <thresher/clusters/finder.hpp>

namespace thresher {
namespace {

template <class T, class Exec>
Vector<T, Exec> copy_of(Exec const& exec, Vector<T, Exec> const& view) {
  auto copy = allocate<T>(exec, "thresher::clusters::piece", length(view));
  if (view.size() > 0) Kokkos::deep_copy(exec, copy, view);
  return copy;
}

/// Copies `view` to `*place`, and moves that on.
template <class T, class Exec>
void append(Exec const& exec, Vector<T, Exec> const& view, T*& place) {
  if (view.size() > 0) Kokkos::deep_copy(exec, Vector<T, Exec>(place, view.size()), view);
  place += view.size();
}

}  // namespace

template <class Exec>
template <class Payload>
Clusters<Exec, Payload> ClusterFinder<Exec>::find_raw(detail::RawFrames const& frames) {
  Exec const& exec = engine_->exec();
  Index const step = std::clamp<Index>(frames.count, 1, engine_->usual_batch());
  auto const collector = engine_->make_collector(step, detail::payload_type<Payload>());
  std::vector<detail::RawClusters<Exec>> pieces;
  std::vector<Index> offsets(frames.count + 1);
  for (Index first = 0; first == 0 || first < frames.count; first += step) {
    Index const count = std::min(step, frames.count - first);
    engine_->submit(frames.part(first, count), *collector);
    auto const found = engine_->collect(*collector);
    pieces.push_back({{},
                      copy_of<std::uint16_t>(exec, found.x),
                      copy_of<std::uint16_t>(exec, found.y),
                      copy_of<char>(exec, found.data)});
    auto const own = to_host(exec, found.offsets);
    for (Index f = 1; f <= count; ++f) offsets[first + f] = offsets[first] + own[f];
  }

  int const size = engine_->options().size;
  using Data = decltype(Clusters<Exec, Payload>::data);
  Clusters<Exec, Payload> all{
      to_device(exec, "thresher::clusters::offsets", offsets),
      allocate<std::uint16_t>(exec, "thresher::clusters::x", offsets.back()),
      allocate<std::uint16_t>(exec, "thresher::clusters::y", offsets.back()),
      Data(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, std::string("thresher::clusters::data")),
           offsets.back(), size, size)};
  auto* x = all.x.data();
  auto* y = all.y.data();
  auto* data = reinterpret_cast<char*>(all.data.data());
  for (auto const& piece : pieces) {
    append(exec, piece.x, x);
    append(exec, piece.y, y);
    append(exec, piece.data, data);
  }
  fence(exec, "thresher::clusters::find");
  return all;
}

#define THRESHER_INSTANTIATE(Exec)                                                                             \
  template Clusters<Exec, std::int32_t> ClusterFinder<Exec>::find_raw<std::int32_t>(detail::RawFrames const&); \
  template Clusters<Exec, std::int16_t> ClusterFinder<Exec>::find_raw<std::int16_t>(detail::RawFrames const&); \
  template Clusters<Exec, float> ClusterFinder<Exec>::find_raw<float>(detail::RawFrames const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
