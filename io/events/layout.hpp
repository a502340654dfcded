#pragma once

#include <thresher/io/events/collection.hpp>
#include <thresher/io/hdf5/node.hpp>

#include <memory>
#include <optional>
#include <string>

namespace thresher::io::events {

/// One way of keeping collections in a group.
class Layout {
 public:
  Layout() = default;
  Layout(Layout const&) = delete;
  Layout& operator=(Layout const&) = delete;
  virtual ~Layout() = default;

  virtual std::string describe() const = 0;
  /// Whether the collection is there in any form, whole or not.
  virtual bool has(std::string const& collection) const = 0;
  /// Throws if the collection lacks a field, or holds it in a form that cannot be read. Reads no data.
  virtual Collection open(CollectionRequest const& request) const = 0;
  virtual Contents contents() const = 0;
  /// One that `contents` lists.
  virtual Collection open_scalar(std::string const& name) const = 0;
};

/// A group as `ak.to_buffers` fills it, with the attributes `form` and `length`.
bool is_awkward_group(hdf5::Node const& group);
std::unique_ptr<Layout> awkward_layout(hdf5::Node const& group);

/// A group of columns such as `nMuon` and `Muon_pt`, or of groups that each hold a collection; or one such group.
std::unique_ptr<Layout> flat_layout(hdf5::Node const& group);

}  // namespace thresher::io::events
