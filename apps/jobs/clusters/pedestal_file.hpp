#pragma once

// An output's group `pedestal`, from which a later run can go on.

#include <thresher/clusters/options.hpp>
#include <thresher/io/frames/raw_master.hpp>
#include <thresher/io/hdf5/writer.hpp>
#include <thresher/io/input_name.hpp>

namespace thresher::jobs {

void write_pedestal(io::hdf5::Writer& writer, std::string const& group, Pedestal const& pedestal,
                    io::frames::Rectangle const& roi);

/// `input` names an output, or a group in it. Throws unless the pedestal is for the same pixels.
Pedestal read_pedestal(io::InputName const& input, ClusterOptions const& finder, io::frames::Rectangle const& roi);

}  // namespace thresher::jobs
