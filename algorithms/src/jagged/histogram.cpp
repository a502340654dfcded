#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/core/queue.hpp>
#include <thresher/jagged/histogram.hpp>

#include <bit>

namespace thresher::jagged {

template <class Exec>
Histogram<Exec>::Histogram(Exec const& exec, HistogramOptions const& options) : options_(options) {
  auto const words = static_cast<unsigned>(detail::Tally(options).words.size());
  std::vector<double> edges;
  for (Bins const& axis : options.axes) edges.insert(edges.end(), axis.edges().begin(), axis.edges().end());
  edges_ = to_device(exec, "thresher::jagged::edges", edges);
  Bins const& x = options.axes.front();
  filler_.x_ = detail::Binning::of(x.edges(), edges_.data(), x.are_equal());
  if (Bins const& y = options.axes.back(); options.axes.size() == 2) {
    filler_.y_ = detail::Binning::of(y.edges(), edges_.data() + x.edges().size(), y.are_equal());
  }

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
detail::Tally Histogram<Exec>::tally(Exec const& exec) const {
  detail::Tally tally(options_);
  std::vector<std::int64_t> const copies = to_host(exec, words_);
  for (std::size_t first = 0; first < copies.size(); first += filler_.copy_size_)
    tally.add(std::span(copies).subspan(first, tally.words.size()));
  return tally;
}

#define THRESHER_INSTANTIATE(Exec) template class Histogram<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::jagged
