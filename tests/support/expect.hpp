#pragma once

#include <gtest/gtest.h>

#include <exception>
#include <initializer_list>
#include <string>

namespace thresher::tests {

/// Passes if `work` throws an `Exception` whose message has all the `words`.
template <class Exception = std::exception, class Work>
testing::AssertionResult throws(Work const& work, std::initializer_list<std::string> words) {
  try {
    work();
  } catch (Exception const& error) {
    for (std::string const& word : words) {
      if (std::string(error.what()).find(word) != std::string::npos) continue;
      return testing::AssertionFailure() << "'" << word << "' is not in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace thresher::tests
