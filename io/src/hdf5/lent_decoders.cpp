#include "hdf5/lent_decoders.hpp"

#include <thresher/io/hdf5/handle.hpp>

#include <algorithm>
#include <cstring>
#include <memory>

namespace thresher::io::hdf5 {
namespace {

/// HDF5 does not say how large the result is. None of these filters shrinks its input more than this many times.
constexpr std::size_t max_ratio = 256;

/// Has the form of HDF5's H5Z_func_t. It replaces `*buffer` and returns the new size, or 0 for damaged data.
template <int Id>
std::size_t decode_for_hdf5(unsigned flags, std::size_t count, unsigned const parameters[], std::size_t bytes,
                            std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  try {
    // Only the pages that are written to take up memory.
    std::size_t const room = std::min<std::size_t>(max_ratio * bytes, std::size_t{1} << 32);
    auto const decoded = std::make_unique_for_overwrite<std::byte[]>(room);
    std::size_t const size = codecs::undo({Id, {parameters, parameters + count}},
                                          {static_cast<std::byte const*>(*buffer), bytes}, {decoded.get(), room});
    void* const result = size == 0 ? nullptr : H5allocate_memory(size, false);
    if (result == nullptr) return 0;
    std::memcpy(result, decoded.get(), size);
    H5free_memory(std::exchange(*buffer, result));
    return *capacity = size;
  } catch (std::exception const&) {
    return 0;
  }
}

template <int Id>
constexpr H5Z_class2_t decoder{H5Z_CLASS_T_VERS, Id, 0, 1, "thresher", nullptr, nullptr, decode_for_hdf5<Id>};

}  // namespace

bool lend_decoder(codecs::Filter const& filter) {
  Lock const lock;
  for (H5Z_class2_t const* const known :
       {&decoder<codecs::lzf_id>, &decoder<codecs::lz4_id>, &decoder<codecs::bitshuffle_id>}) {
    if (known->id == filter.id) return codecs::can_decode({&filter, 1}) && H5Zregister(known) >= 0;
  }
  return false;
}

}  // namespace thresher::io::hdf5
