#pragma once

#include "exports/launches.hpp"

#include <istream>

namespace thresher::profile {

/// Returns the launches in an export of any form. `where` names it in errors; `decimal_mark` is as for
/// LaunchList::finish. Throws io::Error, also if there is none.
std::vector<Kernel> read_export(std::istream& input, std::string const& where, char decimal_mark);

}  // namespace thresher::profile
