#pragma once

#include "root/file.hpp"

namespace thresher::io::root {

/// Opens a TTree as a container, whose leaves are the branches that have no others within them.
std::shared_ptr<events::Container const> open_ttree(std::shared_ptr<File const> const& file, Key const& key,
                                                    std::string const& where);

}  // namespace thresher::io::root
