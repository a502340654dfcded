#pragma once

// HDF5 runs its filters one at a time under its lock, and some plugins trust the lengths in a damaged chunk. So the
// common filters are undone here instead, on any thread and with every length checked.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::hdf5 {

struct Filter {
  int id = 0;
  std::vector<unsigned> parameters;

  std::string name() const;
  /// What to install so that HDF5 can apply it.
  std::string remedy() const;
};

/// True for shuffle, deflate, LZF, LZ4 and bitshuffle, alone or with at most the last of them compressing.
bool can_decode(std::span<Filter const> filters);

/// Undoes those `filters` whose bit in `skipped` is clear. Throws std::runtime_error unless that fills `out` exactly.
void decode(std::span<Filter const> filters, std::uint32_t skipped, std::span<std::byte const> stored,
            std::span<std::byte> out);

}  // namespace thresher::io::hdf5
