#pragma once

#include <thresher/core/array.hpp>
#include <thresher/io/output_file.hpp>

#include <cstdint>
#include <fstream>
#include <vector>

namespace thresher::io::frames {

/// Returns where the payload starts in a cluster's record. aare stores its structs, which align a double.
inline std::size_t clust_payload_at(NumberType type) { return type.bytes == 8 ? 8 : 4; }

/// Writes aare's .clust format under an OutputFile's temporary name: for each frame an int32 number and a uint32 count,
/// and then for each cluster uint16 x and y and its payload.
class ClustWriter {
 public:
  explicit ClustWriter(OutputFile const& output);

  /// The payloads have values of `type`.
  void frame(std::int64_t number, std::span<std::uint16_t const> x, std::span<std::uint16_t const> y, NumberType type,
             std::span<std::byte const> payloads);
  /// This must be called, since only here does a full disk surely show.
  void close();

 private:
  void check();

  std::string name_;
  std::ofstream file_;
  std::vector<char> record_;
};

}  // namespace thresher::io::frames
