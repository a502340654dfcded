#pragma once

// One target for each parser of our own. scripts/fuzz gives them to libFuzzer, and the tests damage their samples.

#include <stdexcept>
#include <string>
#include <vector>

namespace thresher::tests::fuzz {

struct Target {
  char const* name;
  /// Takes any bytes, and returns whether they were accepted. Any exception is a fault.
  bool (*run)(std::string const& bytes);
  /// Sound inputs.
  std::vector<std::string> samples;
};

Target analyses();
Target awkward_forms();
Target car_headers();
Target chunks();
Target clust_files();
Target compressed_pieces();
Target corrections();
Target filesets();
Target ncu_exports();
Target packed_blocks();
Target raw_masters();
Target root_files();
Target spectra();
Target stream_messages();

inline std::vector<Target> targets() {
  return {analyses(),          awkward_forms(), car_headers(), chunks(),         clust_files(),
          compressed_pieces(), corrections(),   filesets(),    ncu_exports(),    packed_blocks(),
          raw_masters(),       root_files(),    spectra(),     stream_messages()};
}

inline void expect(bool holds, char const* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

}  // namespace thresher::tests::fuzz
