#pragma once

// These write and read an output's group `pedestal`, from which a later run can go on.

#include <thresher/clusters/options.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/io/frames/rectangle.hpp>
#include <thresher/io/hdf5/node.hpp>
#include <thresher/io/hdf5/writer.hpp>

namespace thresher::jobs {

/// Returns the datasets of that group, named by their paths from its parent. Some borrow from `pedestal`.
engine::Columns columns_of(Pedestal const& pedestal);
/// Writes the attributes that go with them.
void describe_pedestal(io::hdf5::Writer& writer, std::string const& group, ClusterOptions const& finder,
                       std::int64_t place, io::frames::Rectangle const& roi);

/// Returns the pedestal that darks of that mean and noise would give the finder. Planes beyond the first do not count.
Pedestal pedestal_of(ClusterOptions const& finder, std::vector<double> const& mean, std::vector<double> const& noise);

/// `input` names an output, or a group in it.
io::hdf5::Node find_pedestal(io::InputName const& input);
/// Returns the pixels that the pedestal is for.
io::frames::Rectangle region_of(io::hdf5::Node const& group);
/// Throws unless the pedestal is for the same pixels.
Pedestal read_pedestal(io::hdf5::Node const& group, io::frames::Rectangle const& roi,
                       std::optional<io::frames::Rectangle> const& receiver_roi);
/// Throws if an EIGER's pedestal is known to have its rows in the other order.
void require_row_order(io::hdf5::Node const& group, bool flips_rows);

/// Throws unless the attribute is a whole number from `low` to `high`.
std::int64_t bounded_attribute(io::hdf5::Node const& node, char const* name, std::int64_t low, std::int64_t high);

}  // namespace thresher::jobs
