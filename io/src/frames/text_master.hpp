#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace thresher::io::frames {

/// Returns the lines "Key : value" of an old master, under the names and in the form that a JSON master has. "Packets
/// Caught Mask" is there unless the master describes a frame's header without one.
nlohmann::json parse_text_master(std::string const& text);

}  // namespace thresher::io::frames
