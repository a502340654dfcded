#include "root/compression.hpp"
#include "root/tree/baskets.hpp"

namespace thresher::io::root {
namespace {

/// Holds what a basket says of itself.
struct BasketHeader {
  BasketHeader(Cursor& in, Branch::Basket const& basket) : key(in) {
    in.take(6);  // its version, and the size of its buffer
    bool const has_features = in.big<std::int32_t>() < 0;
    features = has_features ? in.big<std::uint8_t>() : 0;
    if (features > 1) throw Fault("has baskets with features that cannot be read", true);
    verify(in.big<std::int32_t>() == basket.entries, "a basket has another number of entries than its branch says");
    data_bytes = in.big<std::int32_t>() - key.header_bytes;
    flag = in.big<std::uint8_t>();
    verify(basket.position == 0 || (key.position == basket.position && key.stored_bytes == basket.stored_bytes),
           "a basket is not where its branch says");
  }

  Key key;
  int features;
  std::int64_t data_bytes;
  int flag;
};

/// Holds the bytes of a basket.
struct BasketBytes {
  BasketBytes(File const& file, Branch::Basket const& basket) {
    bool const is_embedded = basket.position == 0;
    if (!is_embedded) storage = file.read(basket.position, basket.stored_bytes);
    Cursor in = is_embedded ? basket.embedded : Cursor(storage.span());
    BasketHeader const header(in, basket);
    origin = header.key.header_bytes;
    if (is_embedded) {
      take_embedded(in, header.flag, basket.entries, header.data_bytes);
      return;
    }
    in = Cursor(storage.span());
    in.take(origin);
    if (std::ssize(in.rest()) != header.key.object_bytes) {
      storage = decompress(in.rest(), header.key.object_bytes);
      in = Cursor(storage.span());
    }
    ByteSpan const found = in.take(header.data_bytes);
    data = storage.span().subspan(found.data() - storage.data.get(), found.size());
    if (!in.rest().empty()) take_starts(in, basket.entries);
    has_steps = header.features == 1;
  }

  void take_starts(Cursor& in, std::int64_t entries) {
    std::int64_t const length = in.big<std::int32_t>();
    verify(length >= entries, "a basket does not say where each entry starts");
    starts = in.take(4 * length).data();
  }

  /// The digits of the flag say which tables come before the data.
  void take_embedded(Cursor& in, int flag, std::int64_t entries, std::int64_t data_bytes) {
    if (flag < 80 && flag % 10 != 2) {
      take_starts(in, entries);
      if (flag > 40) in.take(std::int64_t{4} * in.big<std::int32_t>());
    }
    verify(flag % 80 == 1 || flag % 80 > 10, "a basket inside the tree has no data");
    in.take(origin);
    ByteSpan const found = in.take(data_bytes);
    storage = Buffer(data_bytes);
    data = storage.span();
    std::ranges::copy(found, data.begin());
  }

  Buffer storage;
  std::span<std::byte> data;
  /// These are big-endian positions, where that of the data is `origin`.
  std::byte const* starts = nullptr;
  std::int64_t origin = 0;
  /// With this, each of them is the distance from the one before.
  bool has_steps = false;
};

/// Returns where the bytes of each entry end.
std::vector<std::int64_t> entry_ends(BasketBytes const& basket, std::int64_t entries) {
  verify(basket.starts != nullptr, "a basket does not say where each entry starts");
  verify(load_big<std::int32_t>(basket.starts) == (basket.has_steps ? 0 : basket.origin),
         "a basket's first entry is not at its start");
  std::vector<std::int64_t> ends(entries);
  std::int64_t const origin = basket.has_steps ? 0 : basket.origin;
  std::byte const* const starts = basket.starts;
  for (std::int64_t e = 1; e < entries; ++e) ends[e - 1] = load_big<std::int32_t>(starts + 4 * e) - origin;
  if (basket.has_steps) std::partial_sum(ends.begin(), ends.end(), ends.begin());
  ends.back() = std::ssize(basket.data);
  std::int64_t signs = ends.front();
  for (std::int64_t e = 1; e < entries; ++e) signs |= ends[e] - ends[e - 1];
  verify(signs >= 0, "a basket's entries are out of order");
  return ends;
}

/// Moves the values of all entries together, over what comes before those of each.
void drop_headers(std::span<std::byte> data, EntryForm const& form, std::span<std::int64_t> ends) {
  bool const is_vector = form.kind == EntryForm::Kind::vector;
  std::int64_t const header = form.header_bytes();
  auto const width = static_cast<std::int64_t>(form.type.bytes);
  std::int64_t from = 0;
  std::int64_t to = 0;
  for (std::int64_t& end : ends) {
    std::int64_t const bytes = end - from - header;
    verify(bytes >= 0 && (!is_vector || load_big<std::int32_t>(&data[from + 6]) * width == bytes),
           "an entry's size is not that of its values");
    if (bytes > 0) std::memmove(&data[to], &data[from + header], bytes);
    from = end;
    end = to += bytes;
  }
}

/// Moves the values of one leaf together, over those of the others.
void drop_other_leaves(std::span<std::byte> data, EntryForm const& form, std::int64_t entries) {
  verify(std::ssize(data) == entries * form.stride, "a basket's size is not that of its entries");
  auto const bytes = form.length * static_cast<std::int64_t>(form.type.bytes);
  for (std::int64_t e = 0; e < entries && bytes != form.stride; ++e)
    std::memmove(&data[e * bytes], &data[e * form.stride + form.offset], bytes);
}

/// Moves TObject's bits together, over the two bytes that follow some of them.
std::span<std::byte> drop_processes(std::span<std::byte> data, std::span<std::int64_t const> ends) {
  std::int64_t from = 0;
  std::size_t to = 0;
  for (std::int64_t const end : ends) {
    verify(end - from == 4 || end - from == 6, "an entry's size is not that of its values");
    std::memmove(&data[to], &data[from], 4);
    from = end;
    to += 4;
  }
  return data.first(to);
}

}  // namespace

Decoded decode_basket(File const& file, Branch::Basket const& basket, EntryForm const& form,
                      std::function<std::vector<std::int64_t>()> const& sizes_of) {
  BasketBytes bytes(file, basket);
  Decoded decoded{.values = bytes.data.data(), .type = form.type};
  decoded.type.swapped = true;
  auto& ends = decoded.ends;
  int const shift = std::countr_zero(form.type.bytes);
  if (form.kind == EntryForm::Kind::fixed) {
    if (form.may_name_process && bytes.starts != nullptr)
      bytes.data = drop_processes(bytes.data, entry_ends(bytes, basket.entries));
    drop_other_leaves(bytes.data, form, basket.entries);
  } else if (form.kind == EntryForm::Kind::counted && bytes.starts == nullptr) {
    ends = sizes_of();
    verify(std::ranges::min(ends) >= 0 && std::ranges::max(ends) <= max_record_bytes, "its counter is out of range");
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    verify(ends.back() == std::ssize(bytes.data) >> shift, "a basket's size is not what its counter says");
  } else {
    ends = entry_ends(bytes, basket.entries);
    if (form.kind != EntryForm::Kind::counted) drop_headers(bytes.data, form, ends);
    std::int64_t bits = 0;
    for (std::int64_t& end : ends) {
      bits |= end;
      end >>= shift;
    }
    verify(bits % (1 << shift) == 0, "an entry's size is not that of its values");
  }
  if (form.type.boolean) {
    for (std::byte& value : bytes.data) value = value == std::byte{0} ? std::byte{0} : std::byte{1};
  }
  decoded.storage = std::move(bytes.storage);
  return decoded;
}

std::optional<Undecoded> inspect_basket(ByteSpan stored, Branch::Basket const& basket, EntryForm const& form) {
  using Kind = events::StoredEvents::Sizes::Kind;
  Cursor in(stored);
  BasketHeader const header(in, basket);
  auto const piece = leave_compressed(stored, header.key.header_bytes, header.key.object_bytes);
  auto const width = static_cast<std::int64_t>(form.type.bytes);
  std::int64_t const value_bytes = header.data_bytes - basket.entries * form.header_bytes();
  std::int64_t const table_bytes = header.key.object_bytes - header.data_bytes;
  bool const is_usual = form.kind == EntryForm::Kind::fixed
                            ? table_bytes >= 0 && form.stride == width && value_bytes == basket.entries * width
                        : table_bytes == 0 ? form.kind == EntryForm::Kind::counted
                                           : header.features == 0 && table_bytes >= 4 * (basket.entries + 2);
  if (!piece || !is_usual || value_bytes < 0 || value_bytes % width != 0) return std::nullopt;
  NumberType type = form.type;
  type.swapped = true;
  return Undecoded{
      *piece,
      {.kind = table_bytes == 0 ? Kind::unknown : Kind::table,
       .numbers{.count = static_cast<int>(value_bytes / width), .type = type, .header_bytes = form.header_bytes()},
       .events = static_cast<int>(basket.entries),
       .base = header.key.header_bytes}};
}

}  // namespace thresher::io::root
