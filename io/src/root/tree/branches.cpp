#include "root/tree/branches.hpp"

#include <set>

namespace thresher::io::root {
namespace {

void require_version(bool is_known, char const* type, int version) {
  if (!is_known) throw Fault(message("has a ", type, " of version ", version, ", which cannot be read"), true);
}

void skip_parts(Cursor& in, int count) {
  for (int i = 0; i < count; ++i) Members::next(in);
}

/// Old versions count entries in a double.
std::int64_t read_entries(Cursor& in, bool is_double) {
  double const entries = is_double ? in.big<double>() : static_cast<double>(in.big<std::int64_t>());
  verify(entries >= 0 && entries <= max_entries, "its number of entries is negative or beyond the limit of 2^40");
  return static_cast<std::int64_t>(entries);
}

/// Holds an array of integers that a member points to. A byte before it is 0 for a null pointer, and 2 for wide values.
class NumberTable {
 public:
  NumberTable(Cursor& in, std::int64_t length, bool is_wide) {
    auto const flag = in.big<std::uint8_t>();
    width_ = is_wide || flag == 2 ? 8 : 4;
    bytes_ = in.take(flag == 0 ? 0 : length * width_);
  }

  std::int64_t size() const { return std::ssize(bytes_) / width_; }
  std::int64_t operator[](std::int64_t index) const {
    Cursor in(bytes_);
    in.take(index * width_);
    return in.wide_if(width_ == 8);
  }

 private:
  std::int64_t width_;
  ByteSpan bytes_;
};

BranchLeaf read_leaf(Record const& record, Object object) {
  std::byte const* const identity = object.identity();
  Members derived = Members::next(object.bytes);
  Members own = object.type == "TLeaf" ? derived : Members::next(derived);
  BranchLeaf leaf{identity, object.type, Named(own)};
  leaf.length = own.big<std::int32_t>();
  own.take(9);  // the size of its type, its offset in memory, and whether it has a range
  leaf.is_unsigned = own.big<std::uint8_t>() != 0;
  leaf.counter = read_pointer(record, own).identity();
  return leaf;
}

Branch::Element read_element(Members& in) {
  require_version(in.version == 1 || (in.version >= 8 && in.version <= 10), "TBranchElement", in.version);
  Branch::Element element{in.string()};
  if (in.version > 1) {
    in.string();  // the parent's class
    in.string();  // the class within a TClonesArray
    element.checksum = in.big<std::uint32_t>();
  }
  element.class_version = in.version == 10 ? in.big<std::int16_t>() : in.big<std::int32_t>();
  element.member = in.big<std::int32_t>();
  element.role = in.big<std::int32_t>();
  element.code = in.big<std::int32_t>();
  return element;
}

/// Reads the members of a TBranch, and returns its own branches.
std::vector<Object> read_branch(Record const& record, Members in, Branch& branch) {
  int const version = branch.version = in.version;
  require_version(version == 8 || (version >= 10 && version <= 13), "TBranch", version);
  bool const is_old = version == 8;
  branch.name = Named(in).name;
  skip_parts(in, 1);  // its colours
  in.take(12);        // its compression, and the sizes of two buffers
  branch.written_baskets = in.big<std::int32_t>();
  in.wide_if(!is_old);                    // the next entry
  skip_parts(in, version >= 13 ? 1 : 0);  // its features, which each basket repeats
  in.take(4);                             // its offset in memory
  branch.table_length = in.big<std::int32_t>();
  in.take(4);  // how far it is split
  branch.entries = read_entries(in, is_old);
  in.take(version >= 11 ? 8 : 0);  // its first entry, which the tables repeat
  auto const sum_of_bytes = [&] { return is_old ? in.big<double>() : static_cast<double>(in.big<std::int64_t>()); };
  double const decoded_bytes = sum_of_bytes();
  if (double const factor = decoded_bytes / sum_of_bytes(); factor > 1 && factor < 1e6) branch.expansion = factor;
  auto children = read_array(record, in);
  for (Object const& leaf : read_array(record, in)) branch.leaves.push_back(read_leaf(record, leaf));
  branch.tables = static_cast<Cursor const&>(in);
  skip_parts(in, 1);
  for (bool const is_wide : {false, !is_old, !is_old}) NumberTable const skipped(in, branch.table_length, is_wide);
  branch.is_in_other_file = !in.string().empty();
  return children;
}

/// Walks a tree's branches.
struct BranchWalk {
  void add(Object object, std::string const& prefix, int depth) {
    if (object.type.empty()) return;
    verify(depth < max_nesting && visited.insert(object.identity()).second, "its branches nest without end");
    Branch branch{object.type};
    Members own = Members::next(object.bytes);
    std::vector<Object> children;
    if (object.type == "TBranchClones") {
      branch.name = Named(own).name;
    } else {
      children = read_branch(record, object.type == "TBranch" ? own : Members::next(own), branch);
    }
    if (object.type == "TBranchElement") branch.element = read_element(own);
    // The branches of a TBranchSTL hold objects of several classes, in an order that only it knows.
    if (object.type == "TBranchSTL") children.clear();
    branch.has_branches = !children.empty();
    branch.path = prefix + std::string(branch.name);
    verify(branch.path.size() <= 4096, "a branch's path is longer than the limit of 4096 bytes");
    std::string const own_prefix = children.empty() ? "" : branch.path + ".";
    branches.push_back(std::move(branch));
    for (Object const& child : children) add(child, own_prefix, depth + 1);
  }

  Record const& record;
  std::vector<Branch>& branches;
  std::set<std::byte const*> visited{};
};

}  // namespace

TreeHeader::TreeHeader(Record const& record, std::string_view type) {
  Cursor whole(record.bytes.span());
  Members derived = Members::next(whole);
  Members in = type == "TTree" ? derived : Members::next(derived);
  int const version = in.version;
  require_version(version == 5 || (version >= 16 && version <= 20), "TTree", version);
  skip_parts(in, 4);  // its name and its styles
  entries = read_entries(in, version == 5);
  // All that lies between the entries and the branches are statistics, and settings for writing and drawing.
  constexpr std::array<int, 5> bytes_since_16{84, 88, 104, 56, 56};
  in.take(version == 5 ? 52 : bytes_since_16[version - 16]);
  if (version >= 19) {
    auto const cluster_ranges = in.big<std::int32_t>();
    in.take(48);
    for (int table = 0; table < 2; ++table) NumberTable const skipped(in, cluster_ranges, true);
  }
  skip_parts(in, version >= 20 ? 1 : 0);
  BranchWalk walk{record, branches};
  for (Object const& branch : read_array(record, in)) walk.add(branch, "", 0);
}

std::vector<Branch::Basket> Branch::baskets(Record const& record) const {
  Cursor in = tables;
  auto const embedded = read_array(record, in);
  NumberTable const sizes(in, table_length, false);
  NumberTable const firsts(in, table_length, version > 8);
  NumberTable const positions(in, table_length, version > 8);
  std::vector<Basket> all;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i <= written_baskets && first < entries; ++i) {
    bool const is_last = i == written_baskets || i + 1 >= firsts.size();
    std::int64_t const end = is_last ? entries : firsts[i + 1];
    verify(firsts[i] == first && end >= first && end <= max_entries, "its baskets do not follow each other");
    if (end == first) continue;
    Basket basket{first, end - first, i < written_baskets ? positions[i] : 0, sizes[i]};
    if (basket.position == 0) {
      verify(i < std::ssize(embedded) && embedded[i].type == "TBasket", "one of its baskets was never written");
      basket.embedded = embedded[i].bytes;
    }
    all.push_back(basket);
    first = end;
  }
  verify(first >= entries, "its baskets have fewer entries than it");
  return all;
}

}  // namespace thresher::io::root
