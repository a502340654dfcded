#include "root/file.hpp"
#include "root/ntuple/ntuple.hpp"
#include "root/tree/tree.hpp"

#include <map>
#include <set>

namespace thresher::io::root {
namespace {

/// Looks through the directories of a file for trees.
class TreeSearch {
 public:
  TreeSearch(File const& file, std::string const& inside) : file_(file) {
    std::optional<Key> key;
    for (auto const& step : std::filesystem::path(inside).relative_path()) {
      if (step.empty()) continue;
      auto const members = !key || key->is_directory() ? members_of(key, true) : std::map<std::string, Key>{};
      auto const found = members.find(step);
      if (found == members.end()) throw Error(where(), "has no '" + step.string() + "'; it holds " + names_in(key));
      key = found->second;
      start.append("/").append(step.native());
    }
    add(start, key, 0);
    if (key && !key->is_directory() && trees.empty())
      throw Error(where(), "is a " + key->type + ", and no TTree or RNTuple of format 1");
  }

  std::string where() const { return file_.path().string() + (start.empty() ? "" : ":" + start); }
  std::vector<std::string> paths() const {
    std::vector<std::string> all;
    all.reserve(trees.size());
    for (auto const& [path, key] : trees) all.push_back(path);
    return all;
  }

  std::string start;
  std::map<std::string, Key> trees;

 private:
  /// A name leads to its latest cycle. `with_cycles` adds names such as "Events;1".
  std::map<std::string, Key> members_of(std::optional<Key> const& directory, bool with_cycles) const {
    std::map<std::string, Key> members;
    for (Key const& key : file_.keys(directory ? &*directory : nullptr)) {
      Key& latest = members.emplace(key.name, key).first->second;
      if (key.cycle > latest.cycle) latest = key;
      if (with_cycles) members.emplace(key.name + ";" + std::to_string(key.cycle), key);
    }
    return members;
  }

  std::string names_in(std::optional<Key> const& key) const {
    std::vector<std::string> names;
    if (key && !key->is_directory()) return "no directory";
    for (auto const& [name, member] : members_of(key, false)) names.push_back(name);
    return list_names(names);
  }

  void add(std::string const& path, std::optional<Key> const& key, int depth) {
    if (key && (key->is_ttree() || key->is_rntuple())) trees.emplace(path, *key);
    if (key && !key->is_directory()) return;
    verify(depth < max_nesting && (!key || visited_.insert(key->position).second), "its directories nest without end");
    for (auto const& [name, member] : members_of(key, false)) add(message(path, "/", name), member, depth + 1);
  }

  File const& file_;
  std::set<std::int64_t> visited_;
};

}  // namespace

bool is_root_file(std::filesystem::path const& file) try {
  std::string const start = InputFile(file).text(4);
  return start == "root" || (lowercase(file.extension().string()) == ".root" && start != "\x89HDF");
} catch (Error const&) {
  return false;  // Whoever opens it next will say why that fails.
}

InputName parse_input(std::string const& text) {
  auto const colon = text.rfind(':');
  std::error_code ignored;
  if (colon == std::string::npos || std::filesystem::exists(text, ignored) || !is_root_file(text.substr(0, colon)))
    return InputName::parse(text);
  return {text.substr(0, colon), text.substr(colon + 1)};
}

std::vector<std::string> list_trees(InputName const& input) {
  return naming(input.file, [&] { return TreeSearch(File(input.file), input.inside).paths(); });
}

std::shared_ptr<events::Container const> open_tree(InputName const& input) {
  auto const file = naming(input.file, [&] { return std::make_shared<File const>(input.file); });
  auto const search = naming(input.file, [&] { return TreeSearch(*file, input.inside); });
  auto const& trees = search.trees;
  if (trees.empty()) throw Error(search.where(), "has no TTree, and no RNTuple of format 1");
  auto const found = trees.size() == 1 ? trees.begin() : trees.find(search.start + "/Events");
  if (found == trees.end()) {
    throw Error(search.where(), message("has the trees ", list_names(search.paths()), "; name one, as in ",
                                        input.file.string(), ":", trees.begin()->first));
  }
  std::string const where = input.file.string() + ":" + found->first;
  Key const& key = found->second;
  return naming(where, [&] { return (key.is_ttree() ? open_ttree : open_rntuple)(file, key, where); });
}

}  // namespace thresher::io::root
