#pragma once

// These functions find the TTrees and RNTuples of a ROOT file, and open one as a container of events.

#include <thresher/io/events/container.hpp>
#include <thresher/io/input_name.hpp>

namespace thresher::io::root {

/// Reports something that may well be sound, but is of a kind that this reader does not know.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Says whether a file starts as ROOT files do, or else is named like one and is not HDF5.
bool is_root_file(std::filesystem::path const& file);

/// Splits an input as `InputName::parse` does, and also FILE:TREE if that file is ROOT's.
InputName parse_input(std::string const& text);

/// Returns the paths of the trees at or below the place that `input` names.
std::vector<std::string> list_trees(InputName const& input);

/// Opens the tree that `input` names. Of a directory it takes the one called Events, or else the only one.
std::shared_ptr<events::Container const> open_tree(InputName const& input);

}  // namespace thresher::io::root
