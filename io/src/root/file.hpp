#pragma once

#include "root/cursor.hpp"

#include <thresher/io/input_file.hpp>

namespace thresher::io::root {

/// Describes a record, which is a header like this and then an object that may be compressed.
struct Key {
  explicit Key(Cursor& in);

  bool is_directory() const { return type == "TDirectory" || type == "TDirectoryFile"; }
  bool is_ttree() const { return type == "TTree" || type == "TNtuple" || type == "TNtupleD"; }
  bool is_rntuple() const { return type == "ROOT::RNTuple"; }

  std::int64_t position;
  /// This includes the header.
  std::int64_t stored_bytes;
  std::int64_t header_bytes;
  std::int64_t object_bytes;
  int cycle;
  std::string type;
  std::string name;
};

/// Holds a record's object. References within it count from the start of the header, which is not here.
struct Record {
  Buffer bytes;
  std::int64_t header_bytes = 0;
};

/// Reads the directories and records of a ROOT file. Many threads may use it at once.
class File {
 public:
  explicit File(std::filesystem::path const& path);

  std::filesystem::path const& path() const { return path_; }
  /// Says whether the header names LZMA. A branch may still have another compression.
  bool prefers_lzma() const { return prefers_lzma_; }
  Buffer read(std::int64_t position, std::int64_t bytes) const;
  void read(std::int64_t position, std::span<std::byte> out) const;
  Record record(Key const& key) const;
  /// Returns the record that describes the classes of the file's objects.
  Record streamer_info() const;

  /// Lists a directory, or with null the top one. Each name may come in several cycles.
  std::vector<Key> keys(Key const* directory) const;

 private:
  Key key_at(std::int64_t position) const;

  std::filesystem::path path_;
  InputFile file_;
  std::int64_t size_;
  std::int64_t top_directory_;
  std::int64_t streamer_info_;
  bool prefers_lzma_;
};

}  // namespace thresher::io::root
