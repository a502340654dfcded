// This file gives each packed block a team of one warp, which decodes it in its scratch.

#include "codecs/block_decoder.hpp"
#include "codecs/team_warp.hpp"

#include <thresher/codecs/bitshuffle.hpp>

namespace thresher::codecs {
namespace {

/// Bitshuffle's blocks have this size unless a writer chooses another.
constexpr int usual_block = 8192;

/// Unpacks blocks of up to `Room` bytes.
template <class Exec, int Room>
struct UnpackKernel {
  static constexpr int threads = TeamWarp<Exec>::lanes;
  static constexpr int resident = Room == usual_block ? 16 : 4;
  struct Shared {
    std::uint8_t rows[Room];
  };

  PackedBlock const* blocks;
  std::uint8_t const* in;
  std::uint8_t* out;
  int width;
  int* damaged;

  KOKKOS_FUNCTION void operator()(detail::Team<Exec, threads> const& team, Shared& shared) const {
    PackedBlock const block = blocks[team.index()];
    std::uint8_t const* const stored = in + block.from;
    bool const is_sound = unpack_block(TeamWarp<Exec>{team.lane()}, stored, block.stored_bytes, width, shared.rows,
                                       out + block.to, block.bytes);
    if (!is_sound && team.lane() == 0) detail::raise_flag(*damaged);
    team.barrier();  // Kokkos may give this scratch to another block.
  }
};

}  // namespace

template <class Exec>
void unpack_blocks(Exec const& exec, StoredBatch const& batch, std::byte const* in, int width, std::byte* out,
                   int* damaged) {
  require(width == 1 || width == 2 || width == 4 || width == 8, "bitshuffle: the numbers have ", width, " bytes");
  require(batch.largest_block <= PackedBlock::max_bytes, "bitshuffle: a block has ", batch.largest_block, " bytes");
  auto const launch = [&]<class Kernel>(Kernel const& /*type*/) {
    detail::launch_teams(
        exec, "thresher::codecs::unpack", batch.blocks,
        Kernel{reinterpret_cast<PackedBlock const*>(in + batch.blocks_at), reinterpret_cast<std::uint8_t const*>(in),
               reinterpret_cast<std::uint8_t*>(out), width, damaged});
  };
  batch.largest_block <= usual_block ? launch(UnpackKernel<Exec, usual_block>{})
                                     : launch(UnpackKernel<Exec, PackedBlock::max_bytes>{});
}

#define THRESHER_INSTANTIATE(Exec) \
  template void unpack_blocks(Exec const&, StoredBatch const&, std::byte const*, int, std::byte*, int*);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::codecs
