#include <thresher/io/hdf5/column.hpp>

#include <fmt/format.h>

#include <bit>

namespace thresher::io::hdf5 {

Column::Column(Node const& dataset, std::optional<NumberType> meant) : dataset_(dataset) {
  auto const shape = dataset.shape();
  if (shape.size() != 1) throw Error(where(), fmt::format("has {} dimensions, but a column has 1", shape.size()));
  auto const delivery = delivery_of(dataset);
  if (!delivery) throw Error(where(), fmt::format("holds {} values, but plain numbers are needed", type_name(dataset)));
  type_ = delivery->type;
  is_boolean_ = delivery->is_boolean;
  storage_ = Storage::open(dataset, *delivery);
  size_ = storage_->size();

  if (meant && type_ == NumberType::of<std::uint8_t>()) {
    type_ = {meant->kind, meant->bytes, std::endian::native != std::endian::little};
    stride_ = static_cast<std::int64_t>(type_.bytes);
    if (size_ % stride_ != 0) {
      throw Error(where(), fmt::format("has {} bytes, which is no whole number of {}", size_, type_.name()));
    }
    size_ /= stride_;
  }
}

template <class T>
void Column::read(std::int64_t first, std::span<T> out) const {
  if (first < 0 || first > size_ - std::ssize(out)) {
    throw Error(where(), fmt::format("has {} values, too few to read {} from {} on", size_, out.size(), first));
  }
  if (out.empty()) return;
  if (type_ == NumberType::of<T>()) return storage_->read(first * stride_, std::as_writable_bytes(out));

  std::size_t const bytes = out.size() * type_.bytes;
  auto const stored = std::make_unique_for_overwrite<std::byte[]>(bytes);
  storage_->read(first * stride_, {stored.get(), bytes});
  if (auto const misfit = convert(type_, stored.get(), out)) {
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

}  // namespace thresher::io::hdf5
