#include "root/compression.hpp"
#include "root/file.hpp"

namespace thresher::io::root {

Key::Key(Cursor& in) {
  stored_bytes = in.big<std::int32_t>();
  bool const is_wide = in.big<std::int16_t>() > 1000;
  object_bytes = in.big<std::int32_t>();
  in.take(4);  // the date
  header_bytes = in.big<std::uint16_t>();
  cycle = std::abs(in.big<std::int16_t>());
  position = in.wide_if(is_wide);
  in.wide_if(is_wide);  // its directory
  type = in.string();
  name = in.string();
  in.string();  // the title
}

File::File(std::filesystem::path const& path) : path_(path), file_(path), size_(file_.size()) {
  if (file_.text(4) != "root") throw Error(path, "is not a ROOT file");
  Buffer const header = read(4, 60);
  Cursor in(header.span());
  bool const is_wide = in.big<std::int32_t>() >= 1'000'000;
  std::int64_t const begin = in.big<std::int32_t>();
  std::int64_t const end = in.wide_if(is_wide);
  verify(end >= 0, "its header gives it a negative size");
  if (end > size_) throw Error(path, message("the file is truncated: it has ", size_, " of its ", end, " bytes"));
  // A record begins with its size, which is negative once it is deleted, and has its own position 18 bytes later.
  if (constexpr int key_start = 26; size_ - end >= key_start) {
    Buffer const beyond = read(end, key_start);
    Cursor key(beyond.span());
    bool const is_live = key.big<std::int32_t>() > 0;
    bool const has_wide_positions = key.big<std::int16_t>() > 1000;
    key.take(12);
    if (is_live && key.wide_if(has_wide_positions) == end)
      throw Error(path,
                  "goes on beyond its last checkpoint, as its writer has not closed it; hadd can copy what was saved");
  }
  in.take(is_wide ? 16 : 12);  // the list of free segments
  top_directory_ = begin + in.big<std::int32_t>();
  in.take(1);  // the width of pointers
  // The setting is 100 times the algorithm's number, plus the level.
  prefers_lzma_ = in.big<std::int32_t>() / 100 == 2;
  streamer_info_ = in.wide_if(is_wide);
}

Buffer File::read(std::int64_t position, std::int64_t bytes) const {
  verify(position >= 0 && bytes >= 0 && bytes <= size_ - position, "a record lies outside the file");
  Buffer buffer(bytes);
  file_.read(position, buffer.span());
  return buffer;
}

void File::read(std::int64_t position, std::span<std::byte> out) const {
  verify(position >= 0 && std::ssize(out) <= size_ - position, "a record lies outside the file");
  file_.read(position, out);
}

Key File::key_at(std::int64_t position) const {
  Buffer const header = read(position, load_big<std::uint16_t>(read(position, 16).data.get() + 14));
  Cursor in(header.span());
  return Key(in);
}

Record File::record(Key const& key) const {
  verify(key.position > 0 && key.position < size_, "a record lies outside the file");
  Buffer stored = read(key.position + key.header_bytes, key.stored_bytes - key.header_bytes);
  if (std::ssize(stored.span()) >= key.object_bytes) return {std::move(stored), key.header_bytes};
  return {decompress(stored.span(), key.object_bytes), key.header_bytes};
}

Record File::streamer_info() const { return record(key_at(streamer_info_)); }

std::vector<Key> File::keys(Key const* directory) const {
  verify(directory == nullptr || directory->position < size_, "a directory lies outside the file");
  Buffer const header = read(directory == nullptr ? top_directory_ : directory->position + directory->header_bytes, 42);
  Cursor in(header.span());
  bool const is_wide = in.big<std::int16_t>() > 1000;
  in.take(8);  // two dates
  auto const bytes = in.big<std::int32_t>();
  in.take(is_wide ? 20 : 12);  // the size of its name, its own position and its parent's
  std::int64_t const position = in.wide_if(is_wide);
  if (position == 0 && directory == nullptr)
    throw Error(path_, "has no list of its contents, as its writer has not closed it");
  if (position == 0) return {};

  Buffer const list = read(position, bytes);
  in = Cursor(list.span());
  Key const own(in);
  std::vector<Key> keys;
  for (auto left = in.big<std::int32_t>(); left > 0; --left) keys.emplace_back(in);
  return keys;
}

}  // namespace thresher::io::root
