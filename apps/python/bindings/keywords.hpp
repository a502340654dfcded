#pragma once

// This function brings a Python call's keywords to the parser of the commands' options.

#include <thresher/options/keywords.hpp>

#include <nanobind/nanobind.h>

namespace thresher::python {

/// Takes what `_keywords.as_text` returns.
inline options::Keywords keywords_of(nanobind::dict const& given) {
  options::Keywords keywords;
  for (auto const [name, values] : given) {
    std::vector<std::string>& texts = keywords[nanobind::str(name).c_str()];
    for (nanobind::handle const value : values) {
      nanobind::bytes const text(value);
      texts.emplace_back(text.c_str(), text.size());
    }
  }
  return keywords;
}

}  // namespace thresher::python
