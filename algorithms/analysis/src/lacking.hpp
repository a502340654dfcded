#pragma once

#include <thresher/events/names.hpp>

namespace thresher::analysis {

/// Lists the inputs that lack a collection or a scalar, each by its name or by the place of its events.
inline std::vector<std::string> inputs_without(
    events::ColumnKey const& key, events::Schema const& schema,
    std::string events::Schema::Input::* label = &events::Schema::Input::name) {
  std::vector<std::string> labels;
  for (auto const& input : schema.inputs) {
    bool const lacks = key.collection.empty() ? find_scalar(*input.contents, key.field, input.where) == nullptr
                                              : find_particles(*input.contents, key.collection, input.where) == nullptr;
    if (lacks) labels.push_back(input.*label);
  }
  return labels;
}

}  // namespace thresher::analysis
