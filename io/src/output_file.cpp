#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/output_file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <random>
#include <utility>

namespace thresher::io {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path, OutputFormat format, bool overwrite, std::span<fs::path const> inputs)
    : path_(std::move(path)), overwrite_(overwrite) {
  if (!path_.has_filename()) throw Error(fmt::format("'{}'", path_.string()), "the output needs a file name");
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  if (error) throw Error(path_, "cannot be created: " + error.message());
  for (fs::path const& input : inputs) {
    if (fs::equivalent(target_, input, error)) throw Error(path_, "is an input, and is never overwritten");
  }
  check_target();
  require_honest_name(path_, format);

  temporary_ = target_.parent_path() / fmt::format(".thresher-{}-{:08x}.partial", ::getpid(), std::random_device{}());
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw Error(path_, "cannot be created: " + errno_text());
  if (auto const replaced = fs::status(target_, error); fs::exists(replaced)) {
    fs::permissions(temporary_, replaced.permissions() | fs::perms::owner_read | fs::perms::owner_write, error);
  }
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
  if (!committed_) ::unlink(temporary_.c_str());
}

void OutputFile::check_target() const {
  std::error_code ignored;
  auto const status = fs::status(target_, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status)) throw Error(path_, "exists and is not a regular file; choose another output");
  if (!overwrite_) throw Error(path_, "exists; pass " + option_name("overwrite") + " to replace it");
}

void OutputFile::write(std::int64_t position, std::span<std::byte const> bytes) const {
  while (!bytes.empty()) {
    ssize_t const put = ::pwrite(descriptor_, bytes.data(), bytes.size(), position);
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) throw Error(path_, "cannot be written: " + errno_text());
    position += put;
    bytes = bytes.subspan(put);
  }
}

void OutputFile::commit() {
  if (::fsync(descriptor_) != 0) throw Error(path_, "cannot be written: " + errno_text());
  check_target();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) throw Error(path_, "cannot be written: " + errno_text());
  committed_ = true;
}

}  // namespace thresher::io
