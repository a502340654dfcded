#pragma once

#include <thresher/io/events/grouping.hpp>
#include <thresher/io/hdf5/node.hpp>

#include <memory>
#include <span>
#include <string>

namespace thresher::io::events {

/// One way of keeping columns in an HDF5 group. It lists and opens them, and leaves their names to `Grouping`.
class Layout {
 public:
  Layout() = default;
  Layout(Layout const&) = delete;
  Layout& operator=(Layout const&) = delete;
  virtual ~Layout() = default;

  virtual std::string describe() const = 0;
  virtual std::vector<Leaf> const& leaves() const = 0;
  /// Throws if a leaf is in a form that cannot be read. Reads no data.
  virtual Collection open(Selection const& selection) const = 0;
};

/// A group as `ak.to_buffers` fills it, with the attributes `form` and `length`.
bool is_awkward_group(hdf5::Node const& group);
std::unique_ptr<Layout> awkward_layout(hdf5::Node const& group);

/// A group of columns such as `nMuon` and `Muon_pt`, or of groups that each hold a collection; or one such group.
/// If there are `wanted` collections, it leaves out the members whose names show that they belong to none of them.
std::unique_ptr<Layout> flat_layout(hdf5::Node const& group, std::span<CollectionRequest const> wanted);

}  // namespace thresher::io::events
