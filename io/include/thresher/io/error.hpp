#pragma once

// Readers and writers report their faults with these.

#include <thresher/core/input_error.hpp>

#include <cerrno>
#include <string>
#include <system_error>

namespace thresher::io {

using Error = InputError;

inline std::string errno_text(int number = errno) { return std::generic_category().message(number); }

}  // namespace thresher::io
