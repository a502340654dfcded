#pragma once

#include <thresher/io/hdf5/handle.hpp>
#include <thresher/io/input_name.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::hdf5 {

/// A Node is an object in a file that is open for reading. It keeps the file open.
class Node {
 public:
  /// Opens the object that `input` names, or the root.
  static Node open(InputName const& input);
  /// Returns the root of an open file, which messages call `name`.
  static Node root_of(hid_t file, std::string const& name);

  hid_t id() const { return handle_; }
  std::string const& path() const { return path_; }
  std::string name() const { return path_.substr(path_.rfind('/') + 1); }
  /// Returns "FILE:/path", for messages.
  std::string where() const { return file_ + ":" + path_; }
  /// Returns the file that really holds the object, which an external link may have led to.
  std::filesystem::path physical_file() const;

  /// Says whether its file could be opened only in SWMR mode, as one that is still being written.
  bool is_live() const;
  bool is_group() const;
  bool is_dataset() const;
  std::vector<std::int64_t> shape() const;

  /// Lists a group's members, sorted.
  std::vector<std::string> children() const;
  /// Follows a path, relative or absolute. Throws if it leads nowhere.
  Node child(std::string const& path) const;
  std::optional<Node> try_child(std::string const& path) const;

  /// Calls `visit` on this group and, where that returns true, on the groups inside, nearest first. Links that lead
  /// nowhere are passed over. Returns false if the limits below ended the search.
  bool visit_groups(std::function<bool(Node const&)> const& visit) const;
  static constexpr int max_search_depth = 16;
  static constexpr int max_search_objects = 100'000;

  /// Returns nothing unless this is a dataset of one string.
  std::optional<std::string> text() const;

  /// Returns the attribute's own spelling of `name`, in any letter case, if there is one.
  std::optional<std::string> find_attribute(std::string const& name) const;
  bool has_attribute(char const* name) const;
  /// Reads a single string, of fixed or variable length.
  std::string text_attribute(char const* name) const;
  /// Reads a single number, stored as any type of number or as text. Other text gives NaN.
  double number_attribute(char const* name) const;
  std::int64_t integer_attribute(char const* name) const;
  std::vector<std::int64_t> integers_attribute(char const* name) const;

 private:
  Node(Handle handle, std::string file, std::string path);
  std::string path_of(std::string const& child) const;

  Handle handle_;
  std::string file_;
  std::string path_;
};

}  // namespace thresher::io::hdf5
