#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace thresher::io {

/// A fault in a file, or in reaching it. The message reads "FILE:/object: cause".
class Error : public std::runtime_error {
 public:
  Error(std::string const& where, std::string const& cause) : std::runtime_error(where + ": " + cause) {}
};

inline std::string errno_text(int number = errno) { return std::generic_category().message(number); }

}  // namespace thresher::io
