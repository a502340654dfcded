#pragma once

// Each port of a receiver stores only the frames that reached it, so the same place in two ports' files may hold
// different frames. They are joined by the numbers that the detector gave them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::frames {

/// A run is frames that a port stores one after the other, and whose numbers rise in steps of 1.
struct NumberRun {
  std::int64_t number;
  std::int64_t place;
  std::int64_t count;
};

/// Adds to a port's runs, and lengthens the last where `next` goes on from it.
void append(std::vector<NumberRun>& runs, NumberRun next);

/// Says where each port stores each frame. The frames are those that any port has, in the order of their numbers.
class Join {
 public:
  /// A group is frames that follow each other in every port that has them.
  struct Group {
    std::int64_t first;
    std::int64_t count;
    /// Says where each port stores the first of them, or is -1 for a port that lacks them.
    std::vector<std::int64_t> places;
  };

  Join() = default;
  /// Returns nothing if a port has a number twice, as when the detector was started again.
  static std::optional<Join> by_number(std::vector<std::vector<NumberRun>> ports);
  /// Takes the frames as they are stored. `counts` has each port's.
  static Join by_place(std::vector<std::int64_t> const& counts);

  std::int64_t frames() const { return groups_.empty() ? 0 : groups_.back().first + groups_.back().count; }
  /// Returns the groups that make up those frames, in order.
  std::vector<Group> groups_in(std::int64_t first, std::int64_t count) const;

 private:
  std::vector<Group> groups_;
};

/// Checks, port by port, that the parts of one frame really have the same number.
class SameNumber {
 public:
  /// Keeps a reference to `where`.
  SameNumber(std::string const& where, std::int64_t frame) : where_(where), frame_(frame) {}

  void add(std::int64_t port, std::int64_t number);
  std::optional<std::int64_t> number() const { return number_; }

 private:
  std::string const& where_;
  std::int64_t frame_;
  std::int64_t first_port_ = 0;
  std::optional<std::int64_t> number_;
};

}  // namespace thresher::io::frames
