#pragma once

// ROOT streams an object as its size, its class's version and its members. These functions find such objects in a
// record. As all know their sizes, whatever is not needed can be passed over.

#include "root/file.hpp"

#include <map>

namespace thresher::io::root {

/// Holds the members of an object, or of one of its base classes.
struct Members : Cursor {
  /// Moves `in` past them.
  static Members next(Cursor& in);

  int version;
};

/// Holds what a pointer leads to. Its `type` is empty for a null pointer.
struct Object {
  /// This is the same for all pointers to one object.
  std::byte const* identity() const { return bytes.rest().data(); }

  std::string_view type{};
  Cursor bytes{};
};

struct Named {
  /// Reads a TNamed.
  explicit Named(Cursor& in);

  std::string_view name;
  std::string_view title;
};

/// Reads a pointer. Its object follows it, or came earlier in the record.
Object read_pointer(Record const& record, Cursor& in);
/// Reads a TObjArray.
std::vector<Object> read_array(Record const& record, Cursor& in);

/// Tells the C++ types of the members of a file's classes.
class MemberTypes {
 public:
  explicit MemberTypes(File const& file);

  /// Returns nothing if the file does not say. A class is known by its checksum, or failing that by its version.
  std::string_view find(std::string_view type, std::uint32_t checksum, int version, int member) const;

 private:
  struct Class {
    std::uint32_t checksum;
    int version;
    Object members;
  };

  Record record_;
  std::multimap<std::string_view, Class> classes_;
};

}  // namespace thresher::io::root
