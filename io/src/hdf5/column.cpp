#include <thresher/io/hdf5/column.hpp>

#include <fmt/format.h>

#include <bit>

namespace thresher::io::hdf5 {

DatasetColumn::DatasetColumn(Node const& dataset, std::optional<NumberType> meant) : dataset_(dataset) {
  auto const shape = dataset.shape();
  if (shape.size() != 1)
    throw Error(dataset.where(), fmt::format("has {} dimensions, but a column has 1", shape.size()));
  Delivery const delivery = numbers_of(dataset);
  type_ = delivery.type;
  storage_ = Storage::open(dataset, delivery);
  size_ = storage_->size();

  if (meant && type_ == NumberType::of<std::uint8_t>()) {
    type_ = {meant->kind, meant->bytes, std::endian::native != std::endian::little};
    stride_ = static_cast<std::int64_t>(type_.bytes);
    if (size_ % stride_ != 0) {
      throw Error(dataset.where(), fmt::format("has {} bytes, which is no whole number of {}", size_, type_.name()));
    }
    size_ /= stride_;
  }
  type_.boolean = type_.bytes == 1 && (meant ? meant->boolean : delivery.is_boolean);
}

}  // namespace thresher::io::hdf5
