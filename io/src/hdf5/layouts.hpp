#pragma once

// This is what `Storage::open` shares with the two layouts that have a source file of their own.

#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::hdf5 {

/// Returns the descriptor of the dataset's file, or -1 if that is not a plain file.
int descriptor_of(Node const& dataset);

std::unique_ptr<Storage> open_chunked(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation);
std::unique_ptr<Storage> open_virtual(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation, int depth);

}  // namespace thresher::io::hdf5
