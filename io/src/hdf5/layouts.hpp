#pragma once

// `Storage::open` calls these for the two layouts that have a source file of their own.

#include <thresher/io/hdf5/storage.hpp>

namespace thresher::io::hdf5 {

std::unique_ptr<Storage> open_chunked(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation);
std::unique_ptr<Storage> open_virtual(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation, int depth);

}  // namespace thresher::io::hdf5
