#pragma once

// These functions read numbers as any locale writes them, and Nsight Compute's units.

#include <thresher/profile/metrics.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace thresher::profile {

/// Holds a number whose decimal mark may not be known yet: 89,856 is one number in English and another in German.
struct Numeral {
  /// These are its values if the decimal mark is a point, and if it is a comma. One is empty where it cannot be read
  /// that way.
  std::optional<double> with_point;
  std::optional<double> with_comma;

  /// Neither reading exists unless all of `text` is a number of 0 or more.
  static Numeral parse(std::string_view text);

  bool is_number() const { return with_point || with_comma; }
  bool is_ambiguous() const { return with_point && with_comma && with_point != with_comma; }
  Numeral times(double factor) const;
  /// Drops a reading that a quantity of this kind cannot have, if the other is left.
  Numeral plausible_as(Kind kind) const;
};

/// Returns the factor from `unit` to the base unit of `kind`, or nothing if it is no unit of that.
std::optional<double> scale_of(std::string_view unit, Kind kind);

}  // namespace thresher::profile
