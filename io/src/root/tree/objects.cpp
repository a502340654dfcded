#include "root/tree/objects.hpp"

namespace thresher::io::root {
namespace {

constexpr std::uint32_t size_flag = 0x4000'0000;
constexpr std::uint32_t class_flag = 0x8000'0000;
constexpr std::uint32_t new_class = 0xFFFF'FFFF;

bool is_size(std::uint32_t word) { return (word & (size_flag | class_flag)) == size_flag; }

Cursor sized_part(Cursor& in) {
  auto const size = in.big<std::uint32_t>();
  verify(is_size(size), "an object does not start with its size");
  return Cursor(in.take(size & ~size_flag));
}

/// A reference is 2 more than the position of what it means.
Cursor follow(Record const& record, std::uint32_t reference) {
  Cursor there(record.bytes.span());
  there.take(std::int64_t{reference} - 2 - record.header_bytes);
  return there;
}

void skip_tobject(Cursor& in) {
  constexpr std::uint32_t is_referenced = 16;
  if ((in.big<std::uint16_t>() & size_flag >> 16) != 0) in.take(4);
  in.take(4);  // its number
  if ((in.big<std::uint32_t>() & is_referenced) != 0) in.take(2);
}

std::string_view read_class_name(Cursor& in) {
  auto const name = in.text(std::ranges::find(in.rest(), std::byte{0}) - in.rest().begin());
  in.take(1);
  verify(!name.empty(), "an object has no class");
  return name;
}

Object read_object(Record const& record, Cursor& in) {
  Cursor own = sized_part(in);
  auto const tag = own.big<std::uint32_t>();
  if (tag == new_class) return {read_class_name(own), own};
  Cursor first_use = follow(record, tag & ~class_flag);
  // Some writers other than ROOT count these positions differently.
  if ((tag & class_flag) == 0 || first_use.big<std::uint32_t>() != new_class)
    throw Fault("is damaged, or refers to its classes in another way than ROOT does", true);
  return {read_class_name(first_use), own};
}

/// Reads the start of a TList or TObjArray, and returns its length.
std::int32_t start_collection(Members& in) {
  skip_tobject(in);
  in.string();
  return in.big<std::int32_t>();
}

}  // namespace

Members Members::next(Cursor& in) {
  Cursor own = sized_part(in);
  int const version = own.big<std::int16_t>();
  return {own, version};
}

Named::Named(Cursor& in) {
  Members own = Members::next(in);
  skip_tobject(own);
  name = own.string();
  title = own.string();
}

Object read_pointer(Record const& record, Cursor& in) {
  if (is_size(Cursor(in).big<std::uint32_t>())) return read_object(record, in);
  auto const reference = in.big<std::uint32_t>();
  if (reference == 0) return {};
  Cursor there = follow(record, reference);
  return read_object(record, there);
}

std::vector<Object> read_array(Record const& record, Cursor& in) {
  Members own = Members::next(in);
  std::int32_t left = start_collection(own);
  own.take(4);  // the lowest index
  std::vector<Object> objects;
  for (; left > 0; --left) objects.push_back(read_pointer(record, own));
  return objects;
}

MemberTypes::MemberTypes(File const& file) : record_(file.streamer_info()) {
  Cursor in(record_.bytes.span());
  Members list = Members::next(in);
  for (std::int32_t left = start_collection(list); left > 0; --left) {
    Object item = read_pointer(record_, list);
    list.string();  // its option
    if (item.type != "TStreamerInfo") continue;
    Members info = Members::next(item.bytes);
    Named const named(info);
    classes_.emplace(named.name,
                     Class{info.big<std::uint32_t>(), info.big<std::int32_t>(), read_pointer(record_, info)});
  }
}

std::string_view MemberTypes::find(std::string_view type, std::uint32_t checksum, int version, int member) const {
  auto const [first, last] = classes_.equal_range(type);
  auto found = std::find_if(first, last, [&](auto const& each) { return each.second.checksum == checksum; });
  if (found == last)
    found = std::find_if(first, last, [&](auto const& each) { return each.second.version == version; });
  if (found == last) return {};
  Cursor array = found->second.members.bytes;
  auto members = read_array(record_, array);
  if (member < 0 || member >= std::ssize(members)) return {};
  Members derived = Members::next(members[member].bytes);
  if (members[member].type == "TStreamerBase") return "base class";
  if (members[member].type == "TStreamerSTLstring") return "string";
  Members element = Members::next(derived);
  Named const named(element);
  element.take(8);  // the code and size of its type
  bool const is_array = element.big<std::int32_t>() > 0;
  element.take(4);                                                                           // the number of dimensions
  element.take(std::int64_t{4} * (element.version == 1 ? element.big<std::int32_t>() : 5));  // their sizes
  return is_array ? "an array of objects" : element.string();
}

}  // namespace thresher::io::root
