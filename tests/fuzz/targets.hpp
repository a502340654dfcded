#pragma once

// Each takes any bytes, and returns whether they were accepted. Any exception is a fault.

#include <string>

namespace thresher::tests {

bool fuzz_analysis(std::string const& text);

}  // namespace thresher::tests
