#pragma once

#include <thresher/events/detail/correction_code.hpp>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace thresher::analysis {

using detail::correction::Do;

/// Collects the code of one correction. Its mistakes are thrown as std::invalid_argument, and have no place yet.
struct CorrectionWriter {
  static constexpr std::size_t max_words = 1 << 24;
  static constexpr int max_slots = 48;

  /// Returns where the operand lies, so that a jump can be given its target later.
  std::size_t emit(Do op, int slot, double operand = 0) {
    if (slot >= max_slots) throw std::invalid_argument("it needs more than the limit of 48 values at once");
    if (words.size() > max_words) throw std::invalid_argument("it passes the limit of 2^24 numbers and operations");
    slots = std::max(slots, slot + 1);
    words.insert(words.end(), {static_cast<double>(op), static_cast<double>(slot), operand});
    return words.size() - 1;
  }

  /// Lets the jump whose target lies at `place` come here.
  void land(std::size_t place) { words[place] = static_cast<double>(words.size()); }

  std::vector<double> words{0};
  /// The code uses so many.
  int slots = 1;
};

/// Writes the code that leaves a TFormula's value in `slot`, and uses those above it. `variables` are slots too.
void write_formula(std::string const& formula, std::span<int const> variables, std::span<double const> parameters,
                   int slot, CorrectionWriter& writer);

}  // namespace thresher::analysis
