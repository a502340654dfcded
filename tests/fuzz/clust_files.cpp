// A .clust file of any bytes gives all the clusters that it counts, or an error.

#include "fuzz/targets.hpp"
#include "support/scratch_dir.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/frames/cluster_source.hpp>

#include <fstream>

namespace thresher::tests::fuzz {
namespace {

std::string clust_sample() {
  std::string bytes;
  for (std::int32_t const count : {2, 0, 1}) {
    std::vector<std::int32_t> words(2 + 10 * count, 7);
    words[1] = count;
    bytes.append(reinterpret_cast<char const*>(words.data()), 4 * words.size());
  }
  return bytes;
}

bool read_clust(std::string const& bytes) {
  using io::frames::ClusterSource;
  static ScratchDir const folder;
  std::filesystem::remove(folder / "a.clust");  // Truncating it would wait for the disk.
  std::ofstream(folder / "a.clust") << bytes;
  try {
    auto const file = ClusterSource::open({folder / "a.clust", ""}, {});
    expect(8 * file->frames + 40 * file->clusters == std::ssize(bytes), "the counts do not explain the file's size");
    std::int64_t clusters = 0;
    for (ClusterSource::Piece piece; piece.end_frame() < file->frames; clusters += piece.offsets.back()) {
      piece = file->after(piece, 2);
      std::vector<std::uint16_t> places(piece.offsets.back());
      std::vector<std::byte> data(36 * places.size());
      file->read(piece, places, places, data);
    }
    expect(clusters == file->clusters, "the pieces do not add up");
    return true;
  } catch (io::Error const&) {
    return false;
  }
}

}  // namespace

Target clust_files() { return {"clust_files", read_clust, {clust_sample()}}; }

}  // namespace thresher::tests::fuzz
