// Any bytes, taken as a ROOT file, lead to events or to an error.

#include "events/batcher.hpp"
#include "fuzz/targets.hpp"
#include "support/scratch_dir.hpp"

#include <thresher/io/root/trees.hpp>

#include <xxhash.h>

#include <fstream>

namespace thresher::tests::fuzz {
namespace root_samples {

using Text = std::string;

/// Writes numbers of one width in little-endian order.
Text little(int width, std::initializer_list<std::size_t> values) {
  Text bytes;
  for (std::size_t const value : values) bytes.append(reinterpret_cast<char const*>(&value), width);
  return bytes;
}

Text big(int width, std::initializer_list<std::size_t> values) {
  Text bytes = little(width, values);
  for (auto word = bytes.begin(); word != bytes.end(); word += width) std::reverse(word, word + width);
  return bytes;
}

Text zeros(std::size_t count) { return Text().append(count, '\0'); }
Text tstring(Text const& text) { return big(1, {text.size()}) + text; }
Text sized(Text const& bytes) { return big(4, {bytes.size() | 0x4000'0000}) + bytes; }
Text versioned(std::size_t version, Text const& members) { return sized(big(2, {version}) + members); }
Text pointer(Text const& type, Text const& object) { return sized(big(4, {~0U}) + type + '\0' + object); }
Text tnamed(Text const& name) { return versioned(1, zeros(10) + tstring(name) + tstring(name)); }
Text array(std::size_t count, Text const& items) { return versioned(3, zeros(11) + big(4, {count, 0}) + items); }

/// Writes a record with the wide positions of a large file.
Text record(std::size_t position, Text const& type, Text const& object, Text const& more = "") {
  Text const end = big(2, {1}) + big(8, {position, 0}) + tstring(type) + tstring("Events") + tstring("") + more;
  std::size_t const header = 16 + end.size();
  return big(4, {header + object.size()}) + big(2, {1004}) + big(4, {object.size(), 0}) + big(2, {header}) + end +
         object;
}

constexpr std::size_t data_start = 100;

Text file_of(Text const& data, Text const& type, Text const& object) {
  Text const own = record(data_start + data.size(), type, object);
  std::size_t const position = data_start + data.size() + own.size();
  Text const keys = record(position, "TFile", big(4, {1}) + own.substr(0, own.size() - object.size()));
  Text start = "root" + big(4, {1'063'000, 53}) + big(8, {position + keys.size()}) + zeros(33);
  start += big(2, {1005}) + big(4, {0, 0, keys.size(), 0}) + big(8, {0, 0, position});
  return start + zeros(data_start - start.size()) + data + own + keys;
}

/// Has a number and a vector for each of two events.
Text ttree() {
  Text baskets;
  auto const branch = [&](Text const& name, Text const& leaf, Text const& entries, std::size_t second) {
    constexpr std::size_t header = 69;
    std::size_t const position = data_start + baskets.size();
    baskets += record(position, "TBasket", entries + big(4, {3, header, header + second, 0}),
                      big(2, {3}) + big(4, {0, 0, 2, header + entries.size()}) + zeros(1));
    Text const leaves = array(1, pointer(leaf, versioned(1, versioned(2, tnamed(name) + big(4, {1}) + zeros(14)))));
    return versioned(12, tnamed(name) + versioned(1, "") + big(4, {0, 0, 0, 1, 0, 2, 0, 1, 0}) + big(8, {2, 0, 0, 0}) +
                             array(0, "") + leaves + array(0, "") + "\1" +
                             big(4, {data_start + baskets.size() - position}) + "\1" + zeros(8) + "\1" +
                             big(8, {position}) + tstring(""));
  };
  Text const lists = versioned(9, big(4, {2, 5, 6})) + versioned(9, big(4, {1, 7}));
  Text branches = pointer("TBranch", branch("run", "TLeafI", big(4, {1, 2}), 4));
  branches += pointer("TBranchElement", versioned(10, branch("hits", "TLeafElement", lists, 18) +
                                                          tstring("vector<int>") + zeros(8) + big(4, {~0U, 0, ~0U})));
  Text const styles = versioned(1, "") + versioned(1, "") + versioned(1, "");
  return file_of(baskets, "TTree",
                 versioned(16, tnamed("Events") + styles + big(8, {2}) + zeros(84) + array(2, branches)));
}

Text hash(Text const& bytes, bool is_big = false) {
  return (is_big ? big : little)(8, {XXH3_64bits(bytes.data(), bytes.size())});
}
Text frame(Text const& bytes) { return little(8, {bytes.size() + 8}) + bytes; }
Text list(std::size_t count, Text const& items) {
  return little(8, {-(items.size() + 12)}) + little(4, {count}) + items;
}
Text envelope(std::size_t type, Text const& contents) {
  Text const bytes = little(8, {(contents.size() + 16) << 16 | type}) + contents;
  return bytes + hash(bytes);
}

/// Has a vector for each of two events.
Text rntuple() {
  Text data = little(4, {2, 3}) + Text("\12\14\16") + zeros(3);
  auto const field = [](std::size_t role, Text const& name) {
    return frame(little(4, {0, 0, 0, role, name.size()}) + name + zeros(12));
  };
  Text const columns = frame(little(2, {0x0E, 32, 0, 0, 0, 0})) + frame(little(2, {0x11, 16, 1, 0, 0, 0}));
  Text const header =
      envelope(1, zeros(20) + list(2, field(1, "hits") + field(0, "_0")) + list(2, columns) + list(0, ""));
  Text const checksum = header.substr(header.size() - 8);
  Text const pages = list(1, little(4, {2, 8, data_start, 0})) + list(1, little(4, {3, 6, data_start + 8, 0}));
  Text const clusters = envelope(3, checksum + list(1, frame(little(8, {0, 2}))) + list(1, list(2, pages)));
  Text const group = zeros(20) + little(4, {clusters.size(), 0, clusters.size(), data_start + data.size(), 0});
  Text const footer = envelope(2, zeros(8) + checksum + frame("") + list(1, frame(group)));
  data += clusters;
  Text anchor = big(2, {1, 0, 0, 0});
  for (Text const& each : {header, footer}) {
    anchor += big(8, {data_start + data.size(), each.size(), each.size()});
    data += each;
  }
  anchor += zeros(8);
  return file_of(data, "ROOT::RNTuple", versioned(2, anchor) + hash(anchor, true));
}

}  // namespace root_samples

namespace {

/// Reads the start of a leaf, and returns whether it can be read.
bool read_root_leaf(io::events::Container const& tree, std::size_t leaf) try {
  bool const is_scalar = tree.leaves()[leaf].kind == io::events::Leaf::Kind::scalar;
  io::events::Collection collection =
      tree.open({.name = "", .is_scalar = is_scalar, .leaves = {leaf}, .field_count = 1});
  collection.wanted_types = {NumberType::of<double>()};
  std::int64_t const end = std::min<std::int64_t>(collection.events, 2000);
  if (end == 0) return true;
  io::events::EventTable table{.collections = {collection}};
  for (auto const& cut : tree.cut(0, end, table)) {
    for (auto const& load : cut.stretch.loads) {
      std::vector<std::byte> stored(load.bytes);
      load.read(stored);
    }
    if (!cut.stretch.loads.empty()) cut.stretch.describe();
  }
  tree.load(0, end, table);
  io::events::Batcher batcher(table, 0, end, 1000);
  for (int block = 0; block < 50; ++block) {
    auto const planned = batcher.next();
    if (!planned) break;
    std::vector<std::byte> bytes(planned->block.bytes);
    planned->read(bytes);
  }
  return true;
} catch (io::Error const&) {
  return false;
}

bool read_root_file(std::string const& bytes) try {
  static ScratchDir const folder;
  std::filesystem::remove(folder / "in.root");  // Replacing its contents would wait for the disk.
  std::ofstream(folder / "in.root") << bytes;
  auto const catalogue = io::events::Catalogue::find({folder / "in.root", ""}, {});
  bool is_sound = !catalogue.entries().empty();
  for (std::size_t leaf = 0; leaf < catalogue.entries().size(); ++leaf)
    is_sound = read_root_leaf(catalogue.container(), leaf) && is_sound;
  return is_sound;
} catch (io::Error const&) {
  return false;
}

}  // namespace

Target root_files() { return {"root_files", read_root_file, {root_samples::ttree(), root_samples::rntuple()}}; }

}  // namespace thresher::tests::fuzz
