#pragma once

#include "root/file.hpp"

namespace thresher::io::root {

/// Opens an RNTuple as a container, whose leaves are the fields that have no others within them.
std::shared_ptr<events::Container const> open_rntuple(std::shared_ptr<File const> const& file, Key const& key,
                                                      std::string const& where);

}  // namespace thresher::io::root
