#pragma once

// An expression is parsed into a tree of Syntax, with Python's grammar and precedence.

#include "text.hpp"

#include <cstdint>
#include <vector>

namespace thresher::analysis {

/// Holds one part of an expression, with the parts below it.
struct Syntax {
  static constexpr std::size_t max_length = 4096;
  static constexpr int max_depth = 200;

  enum class Kind : std::uint8_t {
    real,
    integer,
    string,
    name,
    attribute,   // `word` of the operand
    call,        // of the function `word`
    index,       // the first operand, at the second
    slice,       // the first operand, from the second to before the third
    operation,   // `word` on one operand or two
    comparisons  // a chain, in which every other operand is only its operator's `word`
  };

  /// Throws an InputError that points to the first mistake.
  static Syntax parse(Text const& text);

  Kind kind;
  std::size_t offset;
  std::string word{};
  double number = 0;
  std::vector<Syntax> operands{};
  int depth = 1;
};

bool is_identifier(std::string_view word);
/// A name may also start with a digit, as 4j1b does, unless it is a number.
bool is_name(std::string_view word);

}  // namespace thresher::analysis
