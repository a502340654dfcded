#include "root/compression.hpp"
#include "root/ntuple/envelopes.hpp"

namespace thresher::io::root {
namespace {

/// Returns the contents of a frame, whose size is negative if it is a list, and moves `in` past it.
Cursor read_frame(Cursor& in, bool is_list) {
  auto const size = in.little<std::int64_t>();
  verify((size < 0) == is_list && size >= -max_record_bytes, "a frame is of the wrong kind");
  return Cursor(in.take(std::abs(size) - 8));
}

/// Returns the frames in a list.
std::vector<Cursor> read_frames(Cursor& in, bool are_lists = false) {
  Cursor list = read_frame(in, true);
  std::vector<Cursor> frames;
  for (auto left = list.little<std::uint32_t>(); left > 0; --left) frames.push_back(read_frame(list, are_lists));
  return frames;
}

std::string_view read_text(Cursor& in) { return in.text(in.little<std::uint32_t>()); }

void refuse_features(Cursor& in) {
  if (in.little<std::uint64_t>() != 0) throw Fault("uses features of a later RNTuple format than 1.0", true);
}

std::uint64_t checksum_at_end(Buffer const& envelope) {
  return load_little<std::uint64_t>(envelope.span().last(8).data());
}

}  // namespace

NtupleHeader::NtupleHeader(File const& file, Key const& anchor) {
  Record const record = file.record(anchor);
  Cursor whole(record.bytes.span());
  std::int64_t const anchor_bytes = whole.big<std::uint32_t>() & 0x3FFF'FFFFU;
  whole.take(2);  // the version of its class
  Cursor in(whole.take(anchor_bytes - 2));
  verify_xxh3(in.rest(), whole.big<std::uint64_t>());
  if (int const epoch = in.big<std::uint16_t>(); epoch != 1)
    throw Fault(message("is an RNTuple of format ", epoch, ", but only 1 can be read"), true);
  in.take(6);  // the rest of the version, whose changes show as features
  Locator const header_place{in.big<std::int64_t>(), in.big<std::int64_t>()};
  auto const header_bytes = in.big<std::int64_t>();
  Locator const footer_place{in.big<std::int64_t>(), in.big<std::int64_t>()};
  auto const footer_bytes = in.big<std::int64_t>();
  max_key_bytes_ = in.big<std::int64_t>();

  Cursor header = open_envelope(file, header_place, header_bytes, 1);
  std::uint64_t const header_checksum = checksum_at_end(envelopes_.back());
  auto const belongs = [&](Cursor& other) {
    verify(other.little<std::uint64_t>() == header_checksum, "its envelopes do not belong together");
  };
  refuse_features(header);
  for (int i = 0; i < 3; ++i) read_text(header);  // its name, description and writer
  read_schema(header);

  Cursor footer = open_envelope(file, footer_place, footer_bytes, 2);
  refuse_features(footer);
  belongs(footer);
  if (Cursor added = read_frame(footer, false); !added.rest().empty()) read_schema(added);
  for (Cursor group : read_frames(footer)) {
    group.take(20);  // its entries and its number of clusters, which the list repeats
    auto const bytes = group.little<std::int64_t>();
    Cursor list = open_envelope(file, read_locator(group), bytes, 3);
    belongs(list);
    read_clusters(list);
  }
}

Locator NtupleHeader::read_locator(Cursor& in) const {
  std::int64_t bytes = in.little<std::int32_t>();
  if (bytes < 0) {
    if ((-bytes) >> 24 != 1) throw Fault("keeps its data outside the file", true);
    bytes = in.little<std::int64_t>();
  }
  verify(bytes >= 0 && bytes <= max_record_bytes, "a record's size is negative or beyond the limit of 1 GiB");
  if (max_key_bytes_ > 0 && bytes > max_key_bytes_) throw Fault("has a page that is spread over several records", true);
  return {in.little<std::int64_t>(), bytes};
}

Cursor NtupleHeader::open_envelope(File const& file, Locator const& locator, std::int64_t bytes, int type) {
  if (max_key_bytes_ > 0 && locator.stored_bytes > max_key_bytes_)
    throw Fault("has an envelope that is spread over several records", true);
  verify(bytes >= 16, "an envelope is too short");
  Buffer stored = file.read(locator.position, locator.stored_bytes);
  envelopes_.push_back(locator.stored_bytes == bytes ? std::move(stored) : decompress(stored.span(), bytes));
  Cursor in(envelopes_.back().span().first(bytes - 8));
  verify_xxh3(in.rest(), checksum_at_end(envelopes_.back()));
  verify(in.little<std::int64_t>() == (bytes << 16 | type), "an envelope has the wrong type or size");
  return in;
}

void NtupleHeader::read_schema(Cursor& in) {
  std::size_t const first = fields.size();
  auto const frames = read_frames(in);
  for (Cursor const& frame : frames) read_field(frame);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::size_t const parent = load_little<std::uint32_t>(frames[i].rest().data() + 8);
    verify(parent < fields.size(), "a field has no parent");
    (parent == first + i ? top_fields : fields[parent].children).push_back(first + i);
  }
  for (Cursor const& frame : read_frames(in)) read_column(frame);
  for (Cursor alias : read_frames(in)) {
    std::size_t const column = alias.little<std::uint32_t>();
    std::size_t const field = alias.little<std::uint32_t>();
    verify(column < columns.size() && field < fields.size(), "an alias leads nowhere");
    fields[field].columns.push_back(column);
  }
}

void NtupleHeader::read_field(Cursor in) {
  in.take(12);  // two versions, and its parent
  auto const role = static_cast<Field::Role>(std::min<int>(in.little<std::uint16_t>(), 3));
  auto const flags = in.little<std::uint16_t>();
  Field field{std::string(read_text(in)), std::string(read_text(in)), role};
  read_text(in);  // another name of its type
  read_text(in);  // its description
  if ((flags & 1) != 0) field.repeats = in.little<std::int64_t>();
  fields.push_back(std::move(field));
}

void NtupleHeader::read_column(Cursor in) {
  PagedColumn column{in.little<std::uint16_t>(), in.little<std::uint16_t>()};
  std::size_t const field = in.little<std::uint32_t>();
  verify(field < fields.size(), "a column has no field");
  auto const flags = in.little<std::uint16_t>();
  in.take(2);  // which of the field's ways it belongs to
  // A negative start means that another column has the values before it.
  if ((flags & 1) != 0) column.first_stored = std::max<std::int64_t>(in.little<std::int64_t>(), 0);
  if ((flags & 2) != 0) {
    column.low = in.little<double>();
    column.high = in.little<double>();
  }
  column.is_double = fields[field].type == "double";
  fields[field].columns.push_back(columns.size());
  columns.push_back(column);
}

void NtupleHeader::read_clusters(Cursor in) {
  auto summaries = read_frames(in);
  auto const lists = read_frames(in, true);
  verify(summaries.size() == lists.size(), "a cluster has no list of pages");
  for (std::size_t c = 0; c < lists.size(); ++c) {
    verify(summaries[c].little<std::int64_t>() == entries, "its clusters do not follow each other");
    auto const word = summaries[c].little<std::uint64_t>();
    if ((word >> 56 & 1) != 0) throw Fault("has sharded clusters, which cannot be read", true);
    clusters.push_back({entries, static_cast<std::int64_t>(word << 8 >> 8), lists[c]});
    entries += clusters.back().entries;
    verify(entries <= max_entries, "its number of entries is beyond the limit of 2^40");
  }
}

std::vector<Page> NtupleHeader::pages(Cluster const& cluster, std::size_t column) const {
  Cursor in = cluster.columns;
  if (column >= in.little<std::uint32_t>()) return {};
  for (std::size_t c = 0; c < column; ++c) read_frame(in, true);
  Cursor list = read_frame(in, true);
  std::vector<Page> all;
  for (auto left = list.little<std::uint32_t>(); left > 0; --left) {
    std::int64_t const values = list.little<std::int32_t>();
    Page const page{&columns[column], std::abs(values), read_locator(list), values < 0};
    if (values != 0) all.push_back(page);
  }
  return all;
}

}  // namespace thresher::io::root
