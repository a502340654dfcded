// This file makes a histogram's bins on the device, counts columns into them, and adds up their copies.

#include "jagged/count_kernel.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/core/queue.hpp>
#include <thresher/jagged/histogram.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

namespace thresher::jagged {
namespace {

/// Gives the whole pages among these words of the host back to the system. Returns those, which then read as zeros.
std::span<std::int64_t> release_pages(std::span<std::int64_t> words) {
  std::size_t const page = ::sysconf(_SC_PAGESIZE) / sizeof(std::int64_t);
  std::size_t const before = -(reinterpret_cast<std::uintptr_t>(words.data()) / sizeof(std::int64_t)) % page;
  if (words.size() < before + 16 * page) return words.first(0);
  auto const pages = words.subspan(before, (words.size() - before) / page * page);
  return ::madvise(pages.data(), pages.size_bytes(), MADV_DONTNEED) == 0 ? pages : words.first(0);
}

template <class Exec>
void clear_bins(Exec const& exec, Vector<std::int64_t, Exec> const& words) {
  if constexpr (is_gpu<Exec>) {
    detail::fill(exec, "thresher::jagged::clear_bins", words, 0);
  } else {
    auto const cleared = release_pages({words.data(), words.size()});
    std::fill(words.data(), cleared.data(), 0);
    std::fill(cleared.data() + cleared.size(), words.data() + words.size(), 0);
  }
}

}  // namespace

template <class Exec>
Histogram<Exec>::Histogram(Exec const& exec, HistogramOptions const& options, std::string label, Layers layers)
    : options_(options), label_(std::move(label)), layers_(layers) {
  Index const cells = Tally::cells_of(options, layers.has_flows);
  require(layers.count >= 1 && layers.count * cells <= Tally::max_layered_cells, "a histogram of ", cells,
          " cells cannot have ", layers.count, " layers");
  filler_.plane_size_ = static_cast<int>(cells + 1);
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

  auto const size = static_cast<unsigned>((layers.count * layer_size() + 15) / 16 * 16);  // whole cache lines
  unsigned const wanted = is_gpu<Exec> ? 128 : std::bit_ceil(static_cast<unsigned>(compute_units(exec)));
  unsigned const room = detail::tuned<Exec>((1 << 17) * std::min(layers.count, 4), 1 << 22);
  unsigned const copies = std::clamp(std::bit_floor(room / size), 1U, wanted);
  if constexpr (is_gpu<Exec>) {
    if (copies == 1) require_memory<Exec>(Index{size} * 8, "a histogram");
  }
  words_ = allocate<std::int64_t>(exec, "thresher::jagged::bins", Index{copies} * size);
  clear_bins(exec, words_);
  fence(exec, "thresher::jagged::histogram");
  filler_.words_ = words_.data();
  filler_.copy_size_ = static_cast<int>(size);
  filler_.copy_mask_ = static_cast<int>(copies - 1);
  filler_.takes_entries_ = axes.size() <= 2 && !layers.has_flows;
  filler_.has_flows_ = layers.has_flows;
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
Filler Histogram<Exec>::filler(int layer) const {
  require(layer >= 0 && layer < layers_.count, "a histogram has no layer ", layer);
  Filler own = filler_;
  own.words_ += layer * layer_size();
  return own;
}

template <class Exec>
void Histogram<Exec>::visit(Exec const& exec, bool drains, std::function<void(int, Tally)> const& use) const {
  Index const size = filler_.plane_size_;
  // A GPU's words come in pieces of a few megabytes, or of one plane.
  std::vector<std::int64_t> piece;
  Index start = 0;
  auto const plane_at = [&](Index first) {
    if constexpr (is_gpu<Exec>) {
      if (first < start || first + size > start + std::ssize(piece)) {
        start = first;
        piece = to_host(exec, slice(words_, first, std::min(first + std::max<Index>(size, 1 << 19), length(words_))));
      }
    }
    return std::span<std::int64_t>(is_gpu<Exec> ? piece.data() + (first - start) : words_.data() + first, size);
  };
  fence(exec, "thresher::jagged::tally");
  for (int layer = 0; layer < (drains ? layers_.count : 1); ++layer) {
    Tally tally(options_, layers_.has_flows);
    for (Index copy = 0; copy < length(words_); copy += filler_.copy_size_) {
      for (int p = 0; p < planes(); ++p) {
        auto const plane = plane_at(copy + layer * layer_size() + p * size);
        tally.add(plane, p == 0 ? 0 : Tally::plane_of((p - 1) % FixedPoint::limbs, p > FixedPoint::limbs));
        if (drains && !is_gpu<Exec>) release_pages(plane);
      }
    }
    use(layer, std::move(tally));
  }
}

template <class Exec>
Tally Histogram<Exec>::tally(Exec const& exec) const {
  std::optional<Tally> first;
  visit(exec, false, [&](int /*layer*/, Tally tally) { first = std::move(tally); });
  return std::move(first).value();
}

#define THRESHER_INSTANTIATE(Exec) template class Histogram<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::jagged
