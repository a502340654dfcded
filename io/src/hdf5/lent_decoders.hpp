#pragma once

// Some chunks must go through HDF5, such as those whose numbers it converts or that also have one of its own filters.
// So that these need no plugin either, HDF5 can borrow the decoders of filters.hpp.

#include "codecs/filters.hpp"

namespace thresher::io::hdf5 {

/// Registers the decoder for `filter` with HDF5, for reading only. Returns false if there is none.
bool lend_decoder(codecs::Filter const& filter);

}  // namespace thresher::io::hdf5
