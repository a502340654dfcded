#pragma once

#include "exports/numerals.hpp"

#include <thresher/profile/kernels.hpp>

#include <deque>

namespace thresher::profile {

/// Gathers what the reader of any form of export finds. Faults throw std::invalid_argument.
class LaunchList {
 public:
  static constexpr std::size_t max_launches = 1'000'000;

  /// Starts a launch, to which the calls below then apply. `symbol` may be "label/symbol".
  /// A `doubtful` one, whose heading a program could have printed, counts only if it gets a metric of any name.
  void begin(std::string_view symbol, bool doubtful = false);
  /// Goes back to the launch that was begun as number `index`, from 0.
  void resume(std::size_t index) { current_ = index; }
  std::size_t size() const { return drafts_.size(); }

  /// Ranges come outermost first.
  void range(std::string_view name);
  /// Takes any metric, since even those that a report does not use show the locale.
  void metric(std::string_view name, std::string_view unit, std::string_view value);
  /// Takes a paragraph of Nsight Compute's advice, which on the details page is the only source of some counts.
  void advice(std::string_view text);

  /// `decimal_mark` is '.', ',' or, to take it from the numbers themselves, 0.
  std::vector<Kernel> finish(char decimal_mark) &&;

 private:
  struct Draft {
    /// Its name is still the symbol, and its values are only those from advice.
    Kernel launch;
    bool doubtful = false;
    std::string range{};
    std::vector<std::pair<Metric, Numeral>> numerals{};
  };

  void note_locale(Numeral const& numeral, std::string_view text);

  std::deque<Draft> drafts_;
  std::size_t current_ = 0;
  std::int64_t votes_for_point_ = 0;
  std::int64_t votes_for_comma_ = 0;
  bool any_known_metric_ = false;
  std::string first_ambiguous_;
};

}  // namespace thresher::profile
