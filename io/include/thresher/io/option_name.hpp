#pragma once

// Messages name the option that would help, and each front end spells options in its own way.

#include <string>
#include <string_view>

namespace thresher::io {

/// Turns the name of an option, such as "max_iter", into what a user types. By default that is the name itself, as for
/// Python's keywords. A program that spells them otherwise sets this once, before it starts any work.
inline std::string (*option_name)(std::string_view name) = [](std::string_view name) { return std::string(name); };

}  // namespace thresher::io
