#pragma once

#include <stdexcept>
#include <string>

namespace thresher {

/// Reports a fault in a user's file, or in reaching it. The message reads "FILE:/object: cause".
class InputError : public std::runtime_error {
 public:
  InputError(std::string const& where, std::string const& cause) : std::runtime_error(where + ": " + cause) {}
};

}  // namespace thresher
