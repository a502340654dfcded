#pragma once

// In TOML a line belongs to the last [section] above it. Where a section takes any name, a setting that was written too
// far down would so become a value, a field, a cut or a column, and have no effect. This finds such settings.

#include "document.hpp"

namespace thresher::analysis {

/// Returns the mistake of an event weight that stands within a section.
InputError stray_weight(Text const& key);

/// Throws a mistake for the first name that looks like a setting in the wrong section.
void refuse_stray_settings(Document const& document);

}  // namespace thresher::analysis
