#include <thresher/io/column.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/numbers.hpp>

#include <fmt/format.h>

namespace thresher::io {

template <class T>
void Column::read(std::int64_t first, std::span<T> out) const {
  if (first < 0 || first > size_ - std::ssize(out)) {
    throw Error(where(), fmt::format("has {} values, too few to read {} from {} on", size_, out.size(), first));
  }
  if (out.empty()) return;
  if (NumberType{type_.kind, type_.bytes, type_.swapped} == NumberType::of<T>())
    return fetch(first, std::as_writable_bytes(out));

  std::size_t const bytes = in_memory() != nullptr ? 0 : out.size() * type_.bytes;
  auto const fetched = std::make_unique_for_overwrite<std::byte[]>(bytes);
  if (bytes > 0) fetch(first, {fetched.get(), bytes});
  std::byte const* const stored = bytes > 0 ? fetched.get() : in_memory() + first * type_.bytes;
  if (auto const misfit = convert(type_, stored, out)) {
    double value = 0;
    convert(type_, &stored[*misfit * type_.bytes], std::span(&value, 1));
    throw Error(where(), fmt::format("value {} is {}, but must be a whole number that fits {}", first + *misfit, value,
                                     NumberType::of<T>().name()));
  }
}

template void Column::read(std::int64_t, std::span<float>) const;
template void Column::read(std::int64_t, std::span<double>) const;
template void Column::read(std::int64_t, std::span<std::int32_t>) const;
template void Column::read(std::int64_t, std::span<std::int64_t>) const;
template void Column::read(std::int64_t, std::span<std::uint64_t>) const;
template void Column::read(std::int64_t, std::span<std::uint8_t>) const;

}  // namespace thresher::io
