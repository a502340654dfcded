#pragma once

#include <thresher/io/error.hpp>

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>

namespace thresher::io {

/// Fills `out` from `position` on. Any number of threads may read through one descriptor.
inline void read_at(int descriptor, std::int64_t position, std::span<std::byte> out, std::string const& where) {
  while (!out.empty()) {
    ssize_t const got = ::pread(descriptor, out.data(), out.size(), position);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error(where, "cannot be read: " + errno_text());
    if (got == 0) throw Error(where, "the file is truncated: it ends inside this data");
    position += got;
    out = out.subspan(got);
  }
}

/// Keeps a file open, for any number of threads to read at any position.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path const& path)
      : name_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw Error(name_, "cannot be opened: " + errno_text());
  }
  InputFile(InputFile const&) = delete;
  InputFile& operator=(InputFile const&) = delete;
  ~InputFile() { ::close(descriptor_); }

  std::int64_t size() const { return ::lseek(descriptor_, 0, SEEK_END); }
  void read(std::int64_t position, std::span<std::byte> out) const { read_at(descriptor_, position, out, name_); }
  /// Fills the `parts` in turn, of which there may be up to IOV_MAX.
  void scatter(std::int64_t position, std::span<iovec const> parts) const {
    std::size_t got =
        std::max<ssize_t>(::preadv(descriptor_, parts.data(), static_cast<int>(parts.size()), position), 0);
    // Whatever that has left is read part by part, which also reports any fault.
    for (auto const [start, size] : parts) {
      std::size_t const done = std::min(got, size);
      read(position + static_cast<std::int64_t>(done), {static_cast<std::byte*>(start) + done, size - done});
      got -= done;
      position += static_cast<std::int64_t>(size);
    }
  }
  /// Returns the start of the file, up to `most` bytes.
  std::string text(std::int64_t most) const {
    std::string start(std::clamp<std::int64_t>(size(), 0, most), ' ');
    read(0, std::as_writable_bytes(std::span(start)));
    return start;
  }

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace thresher::io
