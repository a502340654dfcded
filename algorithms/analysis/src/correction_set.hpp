#pragma once

#include "correction_writer.hpp"

#include <thresher/analysis/definition.hpp>

#include <nlohmann/json_fwd.hpp>

namespace thresher::analysis {

/// Holds a file of correctionlib's schema 2, and turns its corrections into code. Its faults are InputErrors.
class CorrectionSet {
 public:
  /// Describes an input of a correction. Its type is "real", "int" or "string".
  struct Input {
    std::string name;
    std::string type;
  };

  CorrectionSet(std::filesystem::path const& path, ReadFile const& read);

  std::vector<Input> inputs_of(std::string const& name) const;
  /// `texts` are the inputs that are strings. They choose their categories now, and the others come in slots.
  CorrectionWriter compile(std::string const& name, std::vector<std::string> const& texts) const;

 private:
  std::string path_;
  std::shared_ptr<nlohmann::json const> root_;
};

/// Returns the code that gives the place of a number among `categories`, or their count if it is none of them.
CorrectionWriter compile_categories(std::vector<std::int64_t> const& categories);

}  // namespace thresher::analysis
