#include <thresher/io/error.hpp>
#include <thresher/io/frames/clust_writer.hpp>

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <utility>

namespace thresher::io::frames {

ClustWriter::ClustWriter(OutputFile const& output) : name_(output.path()), file_(output.temporary(), std::ios::binary) {
  check();
}

void ClustWriter::check() {
  if (!file_) throw Error(name_, "cannot be written: " + errno_text());
}

void ClustWriter::frame(std::int64_t number, std::span<std::uint16_t const> x, std::span<std::uint16_t const> y,
                        NumberType type, std::span<std::byte const> payloads) {
  if (!std::in_range<std::int32_t>(number)) {
    throw Error(name_, fmt::format("frame number {} does not fit this format's 32 bits; write HDF5", number));
  }
  record_.resize(8 + clust_payload_at(type) * x.size() + payloads.size());
  char* place = record_.data();
  auto const put = [&](void const* from, std::size_t bytes) {
    place = static_cast<char*>(std::memcpy(place, from, bytes)) + bytes;
  };
  std::array const head{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(x.size())};
  put(head.data(), 8);
  std::array<char, 4> const padding{};
  std::size_t const bytes = x.empty() ? 0 : payloads.size() / x.size();
  for (std::size_t c = 0; c < x.size(); ++c) {
    put(&x[c], 2);
    put(&y[c], 2);
    put(padding.data(), clust_payload_at(type) - 4);
    put(&payloads[c * bytes], bytes);
  }
  file_.write(record_.data(), std::ssize(record_));
  check();
}

void ClustWriter::close() {
  file_.close();
  check();
}

}  // namespace thresher::io::frames
