#pragma once

#include <thresher/core/check.hpp>
#include <thresher/io/frames/rectangle.hpp>
#include <thresher/io/input_name.hpp>
#include <thresher/io/numbers.hpp>

#include <memory>
#include <vector>

namespace thresher::io::frames {

/// Says what each cluster's payload is. A .clust file does not record that.
struct PayloadLayout {
  std::int64_t size = 3;
  NumberType type = NumberType::of<std::int32_t>();

  std::int64_t bytes() const { return size * size * static_cast<std::int64_t>(type.bytes); }
  /// Returns words such as "3x3 clusters of int32", for messages.
  std::string describe() const { return message(size, "x", size, " clusters of ", type.name()); }
  bool operator==(PayloadLayout const&) const = default;
};

/// Gives one acquisition's stored clusters, in pieces of whole frames. Many threads may read at once.
class ClusterSource {
 public:
  /// A piece has at most so many frames.
  static constexpr std::int64_t most_frames = 1 << 16;

  /// Describes some frames that follow each other.
  struct Piece {
    std::int64_t first_frame = 0;
    /// These say where it lies in the source, in the source's own units.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::vector<std::int64_t> numbers{};
    /// Its frame f has its clusters offsets[f] to offsets[f + 1] - 1.
    std::vector<std::int64_t> offsets{0};

    std::int64_t end_frame() const { return first_frame + std::ssize(numbers); }
  };

  static bool is_clust(std::filesystem::path const& path);
  /// Lists the acquisitions that `input` names. An output of several inputs holds several.
  static std::vector<InputName> acquisitions(InputName const& input);
  /// Opens an HDF5 output, or a .clust file with that layout, all of whose frames it checks.
  static std::unique_ptr<ClusterSource> open(InputName const& input, PayloadLayout const& layout);

  ClusterSource() = default;
  ClusterSource(ClusterSource const&) = delete;
  ClusterSource& operator=(ClusterSource const&) = delete;
  virtual ~ClusterSource() = default;

  /// Returns the next frames, until they have at least `wanted` clusters. An empty Piece stands for the start.
  virtual Piece after(Piece const& previous, std::int64_t wanted) const = 0;
  virtual void read(Piece const& piece, std::span<std::uint16_t> x, std::span<std::uint16_t> y,
                    std::span<std::byte> data) const = 0;
  /// Returns a map that is stored beside the clusters, such as "pedestal/noise", or else no values.
  virtual std::vector<double> stored_map(std::string const& /*path*/) const { return {}; }

  std::string where;
  std::vector<std::filesystem::path> files;
  std::int64_t frames = 0;
  std::int64_t clusters = 0;
  PayloadLayout layout;
  /// These are the pixels that were searched, from whose corner x and y count. It is empty if the file does not say.
  Rectangle region;
};

std::unique_ptr<ClusterSource> open_clust_file(std::filesystem::path const& path, PayloadLayout const& layout);

}  // namespace thresher::io::frames
