#pragma once

#include "frames/packets.hpp"

#include <map>

namespace thresher::io::frames {

/// Holds a port's files, by the number after _f in their names.
using PortParts = std::map<std::int64_t, std::filesystem::path>;

/// Lists the files that are called `prefix`, then _dPORT_fPART, and then `ending`, by the number of their port.
std::map<std::int64_t, PortParts> list_port_files(std::filesystem::path const& prefix, std::string const& ending);

/// Holds what a master file says. That is NAME_master_INDEX.json, or NAME_master_INDEX.raw before release 7.
struct RawMaster {
  static constexpr std::int64_t max_ports_a_side = 64;

  static RawMaster read(std::filesystem::path const& path);

  /// Says what a raw file is called where the parts are numbered from 0 in steps of 1.
  std::filesystem::path part(std::int64_t port, std::int64_t number) const;

  std::filesystem::path prefix;
  std::string index;
  Readout readout;
  /// Both are 0 if the master does not say, as the old ones do not.
  std::int64_t ports_across = 0;
  std::int64_t ports_down = 0;
  std::int64_t port_rows = 0;
  std::int64_t port_cols = 0;
  /// Counts the frames that the first port wrote. It is 0 if it wrote none, or the master does not say.
  std::int64_t frames = 0;
  /// This is 0 if there is no limit, or the master does not say.
  std::int64_t frames_per_part = 0;
  std::optional<Rectangle> receiver_roi;
  bool has_packet_masks = true;
  bool is_scrambled = false;
};

}  // namespace thresher::io::frames
