// This file makes a histogram's bins on the device, counts columns into them, and adds up their copies.

#include "jagged/count_kernel.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/core/queue.hpp>
#include <thresher/jagged/histogram.hpp>

#include <bit>
#include <cstring>
#include <utility>

namespace thresher::jagged {

template <class Exec>
Histogram<Exec>::Histogram(Exec const& exec, HistogramOptions const& options, std::string label)
    : options_(options), label_(std::move(label)) {
  auto const words = static_cast<unsigned>(Tally(options).words.size());
  std::vector<double> edges;
  for (Bins const& axis : options.axes) edges.insert(edges.end(), axis.edges().begin(), axis.edges().end());
  // The axes lie behind the edges. Kokkos 3.4 would launch and fence on its default stream to free a View of structs.
  static_assert(sizeof(detail::Binning) % sizeof(double) == 0);
  std::size_t const edge_count = edges.size();
  edges.resize(edge_count + options.axes.size() * (sizeof(detail::Binning) / sizeof(double)));
  edges_ = allocate<double>(exec, "thresher::jagged::edges", std::ssize(edges));
  std::vector<detail::Binning> axes;
  axes.reserve(options.axes.size());
  for (double const* next = edges_.data(); Bins const& axis : options.axes)
    axes.push_back(
        detail::Binning::of(axis.edges(), std::exchange(next, next + axis.edges().size()), axis.are_equal()));
  std::memcpy(&edges[edge_count], axes.data(), axes.size() * sizeof(detail::Binning));
  Kokkos::deep_copy(exec, edges_, HostVector<double const>(edges.data(), edges.size()));
  filler_.x_ = axes.front();
  if (axes.size() > 1) filler_.y_ = axes[1];
  filler_.axes_ = reinterpret_cast<detail::Binning const*>(edges_.data() + edge_count);
  filler_.axis_count_ = static_cast<std::uint8_t>(axes.size());

  unsigned const size = (words + 15) / 16 * 16;  // whole cache lines
  unsigned const wanted = is_gpu<Exec> ? 128 : std::bit_ceil(static_cast<unsigned>(compute_units(exec)));
  unsigned const copies = std::clamp(std::bit_floor(detail::tuned<Exec>(1 << 17, 1 << 22) / size), 1U, wanted);
  words_ = allocate<std::int64_t>(exec, "thresher::jagged::bins", Index{copies} * size);
  detail::fill(exec, "thresher::jagged::clear_bins", words_, 0);
  fence(exec, "thresher::jagged::histogram");
  filler_.words_ = words_.data();
  filler_.copy_size_ = static_cast<int>(size);
  filler_.copy_mask_ = static_cast<int>(copies - 1);
  filler_.refused_ = static_cast<int>(words - 1);
  filler_.weighted_ = options.weighted;
  filler_.is_shared_ = is_gpu<Exec> || copies < wanted;
}

template <class Exec>
template <class Real>
void Histogram<Exec>::count_any(Exec const& exec, Vector<Real const, Exec> const& values) const {
  require(options_.axes.size() == 1 && !options_.weighted,
          "only a histogram with one axis and no weights counts a column");
  // Small tiles spread a short input over the device. Large ones add to the shared counts less often.
  auto const tile = static_cast<int>(std::clamp<Index>(length(values) / 1024 / 2048 * 2048, 4096, 32768));
  detail::launch_teams(
      exec, label_, detail::divide_up(length(values), tile),
      detail::FillCountsKernel<Exec, Real>{filler_.x_, values.data(), length(values), tile, words_.data()});
}

template <class Exec>
void Histogram<Exec>::count(Exec const& exec, Vector<double const, Exec> const& values) const {
  count_any<double>(exec, values);
}

template <class Exec>
void Histogram<Exec>::count(Exec const& exec, Vector<float const, Exec> const& values) const {
  count_any<float>(exec, values);
}

template <class Exec>
Tally Histogram<Exec>::tally(Exec const& exec) const {
  Tally tally(options_);
  std::vector<std::int64_t> const copies = to_host(exec, words_);
  for (std::size_t first = 0; first < copies.size(); first += filler_.copy_size_)
    tally.add(std::span(copies).subspan(first, tally.words.size()));
  return tally;
}

#define THRESHER_INSTANTIATE(Exec) template class Histogram<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::jagged
