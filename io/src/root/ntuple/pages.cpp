#include "root/compression.hpp"
#include "root/ntuple/pages.hpp"

namespace thresher::io::root {
namespace {

/// Says how the values of a column are laid out.
struct Encoding {
  enum class Kind : std::uint8_t { none, bit, number, index, truncated, quantised };

  Kind kind = Kind::none;
  NumberType type{};
  /// The first bytes of all values come first, then their second ones, and so on. A signed value then has its sign in
  /// the lowest bit, and an index is the distance from the one before.
  bool is_split = false;
};

Encoding encoding_of(std::uint16_t code) {
  using enum Encoding::Kind;
  auto const integer = [](int place, std::size_t least_bytes) {
    auto const kind = place % 2 == 0 ? NumberType::Kind::signed_integer : NumberType::Kind::unsigned_integer;
    return NumberType{kind, least_bytes << (place / 2)};
  };
  auto const real = [](int place) { return NumberType{NumberType::Kind::real, std::size_t{2} << place}; };
  if (code == 0x00) return {bit, {.boolean = true}};
  if (code <= 0x02) return {number, code == 0x01 ? NumberType::of<std::uint8_t>() : NumberType::of<std::int8_t>()};
  if (code <= 0x0A) return {number, integer(code - 0x03, 1)};
  if (code <= 0x0D) return {number, real(code - 0x0B)};
  if (code <= 0x0F) return {index, integer(2 * (code - 0x0E) + 1, 4)};
  if (code == 0x10 || code > 0x1D) return {};
  if (code <= 0x16) return {number, integer(code - 0x11, 2), true};
  if (code <= 0x19) return {number, real(code - 0x17), true};
  if (code <= 0x1B) return {index, integer(2 * (code - 0x1A) + 1, 4), true};
  return {code == 0x1C ? truncated : quantised, NumberType::of<float>()};
}

template <class Word>
void join_bytes(std::byte const* __restrict from, std::int64_t count, bool is_signed, void* __restrict to) {
  Word const sign = is_signed ? 1 : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    Word word = 0;
    for (std::size_t b = 0; b < sizeof(Word); ++b) word |= static_cast<Word>(from[b * count + i]) << (8 * b);
    static_cast<Word*>(to)[i] = (word >> sign) ^ -(word & sign);
  }
}

void join_bytes(NumberType type, std::byte const* from, std::int64_t count, void* to) {
  (type.bytes == 2   ? join_bytes<std::uint16_t>
   : type.bytes == 4 ? join_bytes<std::uint32_t>
                     : join_bytes<std::uint64_t>)(from, count, type.kind == NumberType::Kind::signed_integer, to);
}

std::vector<std::int64_t> decode_ends(Encoding const& encoding, std::byte const* from, std::int64_t count) {
  std::vector<std::int64_t> ends(count);
  std::size_t const width = encoding.type.bytes;
  if (width == 8) {
    encoding.is_split ? join_bytes(encoding.type, from, count, ends.data())
                      : void(std::memcpy(ends.data(), from, 8 * count));
  } else {
    std::vector<std::uint32_t> narrow(count);
    encoding.is_split ? join_bytes(encoding.type, from, count, narrow.data())
                      : void(std::memcpy(narrow.data(), from, 4 * count));
    std::ranges::copy(narrow, ends.begin());
  }
  std::uint64_t sum = 0;
  std::uint64_t bits = 0;
  for (std::int64_t& end : ends) {
    sum = (encoding.is_split ? sum : 0) + static_cast<std::uint64_t>(end);
    bits |= sum;
    end = static_cast<std::int64_t>(sum);
  }
  verify(bits < std::uint64_t{1} << 48, "the ends of its lists are out of range");
  return ends;
}

/// Decodes values that take any number of bits, and follow each other from the lowest bit on.
void unpack_bits(PagedColumn const& column, Encoding::Kind kind, ByteSpan from, std::int64_t count, std::byte* to) {
  std::uint64_t const mask = (std::uint64_t{1} << column.bits) - 1;
  double const step = (column.high - column.low) / static_cast<double>(mask);
  auto const put = [&](auto value) {
    to = static_cast<std::byte*>(std::memcpy(to, &value, sizeof value)) + sizeof value;
  };
  std::uint64_t held = 0;
  int held_bits = 0;
  auto next = from.begin();
  for (std::int64_t i = 0; i < count; ++i, held >>= column.bits, held_bits -= column.bits) {
    for (; held_bits < column.bits; held_bits += 8) held |= static_cast<std::uint64_t>(*next++) << held_bits;
    std::uint64_t const value = held & mask;
    if (kind == Encoding::Kind::bit) {
      put(static_cast<std::uint8_t>(value));
    } else if (kind == Encoding::Kind::truncated) {
      put(static_cast<std::uint32_t>(value << (32 - column.bits)));
    } else {
      // The product is rounded before the sum, so that the value is the same on any CPU.
      double const volatile product = static_cast<double>(value) * step;
      column.is_double ? put(product + column.low) : put(static_cast<float>(product + column.low));
    }
  }
}

/// Checks a page's checksum, and returns what comes before that.
ByteSpan without_checksum(ByteSpan stored, Page const& page) {
  Cursor in(stored);
  ByteSpan const own = in.take(page.locator.value().stored_bytes);
  if (page.has_checksum) verify_xxh3(own, in.little<std::uint64_t>());
  return own;
}

Buffer read_page(File const& file, Page const& page, std::int64_t bytes) {
  if (!page.locator) {
    Buffer zeros(bytes);
    std::ranges::fill(zeros.span(), std::byte{0});
    return zeros;
  }
  Buffer stored = file.read(page.locator->position, page.bytes_in_file());
  ByteSpan const own = without_checksum(stored.span(), page);
  return std::ssize(own) == bytes ? std::move(stored) : decompress(own, bytes);
}

}  // namespace

std::optional<NumberType> PagedColumn::number_type() const {
  Encoding const encoding = encoding_of(code);
  if (encoding.kind == Encoding::Kind::none || encoding.kind == Encoding::Kind::index) return std::nullopt;
  return encoding.kind == Encoding::Kind::quantised && is_double ? NumberType::of<double>() : encoding.type;
}

bool PagedColumn::is_index() const { return encoding_of(code).kind == Encoding::Kind::index; }

Decoded decode_page(File const& file, Page const& page) {
  PagedColumn const& column = *page.column;
  Encoding const encoding = encoding_of(column.code);
  bool const is_packed = encoding.kind != Encoding::Kind::number && encoding.kind != Encoding::Kind::index;
  int const most_bits = encoding.kind == Encoding::Kind::bit ? 1 : 8 * static_cast<int>(encoding.type.bytes);
  verify(column.bits == most_bits || (is_packed && column.bits > 0 && column.bits < most_bits),
         "its number of bits does not suit its type");
  Decoded decoded{.type = column.number_type().value_or(encoding.type)};
  std::int64_t const decoded_bytes = page.values * static_cast<std::int64_t>(decoded.type.bytes);
  Buffer bytes = read_page(file, page, page.locator ? page.packed_bytes() : decoded_bytes);
  if (encoding.kind == Encoding::Kind::index) return {.ends = decode_ends(encoding, bytes.data.get(), page.values)};
  if (page.locator && (is_packed || encoding.is_split)) {
    decoded.storage = Buffer(decoded_bytes);
    is_packed ? unpack_bits(column, encoding.kind, bytes.span(), page.values, decoded.storage.data.get())
              : join_bytes(encoding.type, bytes.data.get(), page.values, decoded.storage.data.get());
  } else {
    decoded.storage = std::move(bytes);
  }
  decoded.values = decoded.storage.data.get();
  return decoded;
}

std::optional<Undecoded> inspect_page(ByteSpan stored, Page const& page) {
  using Layout = events::StoredEvents::Numbers::Layout;
  using Kind = events::StoredEvents::Sizes::Kind;
  Encoding const encoding = encoding_of(page.column->code);
  bool const has_bits = encoding.kind == Encoding::Kind::bit;
  bool const is_half = encoding.type.kind == NumberType::Kind::real && encoding.type.bytes == 2;
  bool const is_whole = encoding.kind == Encoding::Kind::number || encoding.kind == Encoding::Kind::index;
  if ((!has_bits && !is_whole) || is_half ||
      std::cmp_not_equal(page.column->bits, has_bits ? 1 : 8 * encoding.type.bytes))
    return std::nullopt;
  auto const piece = leave_compressed(without_checksum(stored, page), 0, page.packed_bytes());
  if (!piece) return std::nullopt;
  auto const count = static_cast<int>(page.values);
  Layout const layout = has_bits ? Layout::bits : encoding.is_split ? Layout::split : Layout::plain;
  return Undecoded{*piece, {encoding.is_split ? Kind::steps : Kind::ends, {0, count, encoding.type, layout}, count}};
}

}  // namespace thresher::io::root
