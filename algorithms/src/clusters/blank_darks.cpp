#include "clusters/blank_darks.hpp"
#include "clusters/pixel.hpp"

#include <thresher/core/detail/team.hpp>
#include <thresher/core/memory.hpp>

namespace thresher::detail {
namespace {

/// Adds up, for each frame, the samples that are 0 and the other ones that are present.
template <class Exec>
struct CensusKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int tile = 16384;
  struct Shared {};

  RawFrames darks;
  Index* counts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    Index const samples = darks.rows * darks.cols;
    Index const frame = team.index() / divide_up(samples, tile);
    Index const first = team.index() % divide_up(samples, tile) * tile;
    char const* const mine = static_cast<char const*>(darks.data) + (frame * samples + first) * bytes_in(darks.type);
    auto const count = static_cast<int>(min<Index>(samples - first, tile));
    int zeros = 0;
    int others = 0;
    with_sample_type(darks.type, [&](auto type) {
      using Type = decltype(type);
      for (int i = team.rank(); i < count; i += threads) {
        std::uint32_t const bits = sample_bits<Type::value>(mine, i);
        bool const is_finite = Type::value != SampleType::float32 || is_present(sample_value<Type::value>(bits, 0.0F));
        zeros += bits == 0 ? 1 : 0;
        others += bits != 0 && bits != std::numeric_limits<SampleBits<Type::value>>::max() && is_finite ? 1 : 0;
      }
    });
    zeros = team.warp_sum(zeros);
    others = team.warp_sum(others);
    if (team.lane() != 0) return;
    add_atomically(counts[2 * frame], zeros);
    add_atomically(counts[2 * frame + 1], others);
  }
};

}  // namespace

template <class Exec>
std::vector<DarkContent> classify_darks(Exec const& exec, RawFrames const& darks) {
  using Kernel = CensusKernel<Exec>;
  auto const totals = to_device(exec, "thresher::clusters::census", std::vector<Index>(2 * darks.count));
  launch_teams(exec, "thresher::clusters::census", darks.count * divide_up(darks.rows * darks.cols, Kernel::tile),
               Kernel{darks, totals.data()});
  auto const counts = to_host(exec, totals);
  std::vector<DarkContent> contents(darks.count);
  for (Index f = 0; f < darks.count; ++f) {
    Index const zeros = counts[2 * f];
    Index const others = counts[2 * f + 1];
    if (others == 0) contents[f] = zeros == 0 ? DarkContent::nothing : DarkContent::zeros;
    if (others > 0) contents[f] = others > zeros ? DarkContent::dense : DarkContent::sparse;
  }
  return contents;
}

#define THRESHER_INSTANTIATE(Exec) template std::vector<DarkContent> classify_darks(Exec const&, RawFrames const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
