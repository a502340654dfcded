#include "hdf5/records.hpp"

#include <algorithm>

namespace thresher::io::hdf5 {

std::vector<Member> members_of(Handle const& type) {
  Lock const lock;
  std::vector<Member> members;
  for (int m = 0; H5Tget_class(type) == H5T_COMPOUND && m < H5Tget_nmembers(type); ++m) {
    std::unique_ptr<char, decltype(&H5free_memory)> const name(H5Tget_member_name(type, m), H5free_memory);
    auto const delivery = delivery_of(Handle(H5Tget_member_type(type, m)));
    if (name && delivery) members.push_back({name.get(), *delivery, H5Tget_member_offset(type, m)});
  }
  return members;
}

Records::Records(Node const& dataset) {
  Lock const lock;
  auto const shape = dataset.shape();
  rows_ = shape.at(0);
  width_ = shape.size() == 1 ? 1 : shape[1];
  Handle type = stored_type(dataset);
  members_ = members_of(type);
  // Unless the stored bytes are of no use as they are, they take the quick ways of any other dataset.
  bool const as_stored =
      std::ranges::all_of(members_, [](Member const& member) { return member.delivery.as_stored; }) &&
      std::ranges::none_of(std::array{H5T_VLEN, H5T_STRING, H5T_REFERENCE},
                           [&](H5T_class_t kind) { return H5Tdetect_class(type, kind) > 0; });
  if (!as_stored) {
    type = Handle(H5Tcreate(H5T_COMPOUND, 8 * std::max<std::size_t>(members_.size(), 1)));
    for (std::size_t m = 0; m < members_.size(); ++m) {
      members_[m].offset = 8 * m;
      H5Tinsert(type, members_[m].name.c_str(), 8 * m, members_[m].delivery.memory_type);
    }
  }
  record_bytes_ = H5Tget_size(type);
  if (std::ranges::any_of(members_, [&](Member const& m) { return m.offset + m.delivery.type.bytes > record_bytes_; }))
    throw Error(dataset.where(), "is damaged: a member lies outside its record");
  if (static_cast<double>(width_) * static_cast<double>(record_bytes_) > 0x1p28)
    throw Error(dataset.where(), "has rows beyond the limit of 256 MiB");
  storage_ = Storage::open(dataset, {{NumberType::Kind::unsigned_integer, record_bytes_}, type, as_stored});
}

std::vector<std::byte> Records::read(std::int64_t first_row, std::int64_t count) const {
  std::vector<std::byte> bytes(count * width_ * record_bytes_);
  if (!bytes.empty()) storage_->read(first_row * width_, bytes);
  return bytes;
}

}  // namespace thresher::io::hdf5
