#pragma once

#include <thresher/io/events/container.hpp>

namespace thresher::io::events {

/// Holds events that its maker supplies as arrays in memory, one stretch at a time. The Python package so reads Awkward
/// arrays, and what only uproot can read.
class ArrayContainer : public Container {
 public:
  std::string describe() const override { return "arrays"; }
  Collection open(Selection const& selection) const override;
  void load(std::int64_t begin, std::int64_t end, EventTable& table) const override;
  std::vector<std::int64_t> counts(std::size_t leaf, std::int64_t first, std::int64_t most) const override = 0;

 protected:
  struct Stretch {
    std::int64_t events = 0;
    /// These are the bytes of each leaf's values. Those of a list come after its offsets, which are std::int64_t and
    /// start at 0. Any thread may drop them.
    std::vector<Array> buffers;
  };

  ArrayContainer(std::string where, std::int64_t events) : Container(std::move(where)), events_(events) {}

  /// Returns the events from `begin` on: at least one, and none from `end` on.
  virtual Stretch fetch(std::vector<std::size_t> const& leaves, std::int64_t begin, std::int64_t end) const = 0;

  /// There is one for each leaf.
  std::vector<NumberType> types_;

 private:
  std::int64_t events_;
};

}  // namespace thresher::io::events
