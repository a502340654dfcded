#pragma once

// These functions check arguments and word the errors. They need no Kokkos.

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace thresher {

/// Reports work that was refused before its memory was asked for.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string message(Parts const&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// Throws std::invalid_argument unless `condition` holds. The parts name the argument and its value.
template <class... Parts>
void require(bool condition, Parts const&... parts) {
  if (!condition) throw std::invalid_argument(message(parts...));
}

}  // namespace thresher
