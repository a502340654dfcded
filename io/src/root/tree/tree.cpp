#include "root/series_container.hpp"
#include "root/tree/forms.hpp"
#include "root/tree/tree.hpp"

#include <thresher/io/numbers.hpp>

#include <cmath>
#include <unordered_map>

namespace thresher::io::root {
namespace {

std::string first_word(std::string const& name) { return events::stem_of(name.substr(0, name.find_first_of("._"))); }

/// Holds a TTree. Each TLeaf is a series.
class TreeContainer : public SeriesContainer {
 public:
  TreeContainer(std::shared_ptr<File const> const& file, Key const& key, std::string const& where)
      : SeriesContainer(file, where), record_(file->record(key)), header_(record_, key.type) {
    events_ = header_.entries;
    find_series();
    // Arrays such as PV_xyz[3] and PV_cov[6] only share a word, so each is a collection of its own.
    std::map<std::string, std::int64_t> sizes;
    for (TreeSeries const& series : all_) {
      if (!series.form.is_list) continue;
      std::int64_t& size = sizes.emplace(first_word(series.name), series.fixed_size()).first->second;
      if (size != series.fixed_size()) size = -1;
    }
    for (std::size_t number = 0; number < all_.size(); ++number) {
      TreeSeries const& series = all_[number];
      if (series.is_listed) list_leaf(number, series.fixed_size() > 0 && sizes.at(first_word(series.name)) < 0);
    }
  }

  std::string describe() const override { return "a TTree"; }

 private:
  struct TreeSeries {
    bool is_fixed() const { return form.entries && form.entries->kind == EntryForm::Kind::fixed; }
    std::int64_t fixed_size() const { return form.is_list && form.entries && is_fixed() ? form.entries->length : 0; }

    std::string name;
    Branch const* branch;
    /// This is null if it stands for a whole branch that cannot be read.
    BranchLeaf const* leaf;
    LeafForm form;
    /// The others can only serve as counters.
    bool is_listed;
  };

  void find_series() {
    std::unordered_map<std::string_view, int> uses;
    // Of branches with the same path, ROOT too finds only the first.
    std::unordered_map<std::string_view, Branch const*> by_path;
    for (Branch const& branch : header_.branches) {
      if (by_path.emplace(branch.path, &branch).second && !branch.has_branches) ++uses[branch.name];
    }
    std::optional<MemberTypes> types;
    auto const member_types = [&]() -> MemberTypes const& { return types ? *types : types.emplace(*file_); };
    for (Branch const& branch : header_.branches) {
      std::string name = uses[branch.name] > 1 ? branch.path : std::string(branch.name);
      while (name.ends_with(']') && name.rfind('[') + 1 > 1) name.erase(name.rfind('['));
      bool const is_listed = !branch.has_branches && !name.empty() && by_path.at(branch.path) == &branch;
      auto forms = forms_of(branch, member_types);
      for (std::size_t i = 0; i < forms.size(); ++i) {
        BranchLeaf const* const leaf = forms[i].entries ? &branch.leaves[i] : nullptr;
        if (leaf != nullptr) by_identity_.emplace(leaf->identity, all_.size());
        std::string own = forms.size() > 1 ? name + "." + std::string(branch.leaves[i].named.name) : name;
        all_.push_back({std::move(own), &branch, leaf, std::move(forms[i]), is_listed});
      }
    }
  }

  /// Finds the series of whole numbers that counts another's values.
  std::optional<std::size_t> counter_of(TreeSeries const& series) const {
    auto const found = by_identity_.find(series.leaf->counter);
    if (found == by_identity_.end()) return std::nullopt;
    LeafForm const& form = all_[found->second].form;
    bool const can_count = !form.is_list && form.entries && form.entries->type.kind != NumberType::Kind::real;
    return can_count ? std::optional(found->second) : std::nullopt;
  }

  void list_leaf(std::size_t number, bool stands_alone) {
    TreeSeries const& series = all_[number];
    LeafForm const& form = series.form;
    events::Leaf leaf{series.name, form.is_list ? events::Leaf::Kind::list : events::Leaf::Kind::scalar};
    if (!form.entries) return refuse(std::move(leaf), form.type, form.has_numbers);
    if (stands_alone) leaf.owner = leaf.name;
    LeafSeries where{form.entries->type, number, {}, series.fixed_size()};
    if (!series.is_fixed()) where.ends = number;
    if (auto const counter = counter_of(series); counter && where.ends) {
      leaf.counter = all_[*counter].name;
      if (form.entries->kind == EntryForm::Kind::counted) where.counts = counter;
    }
    add(std::move(leaf), where);
  }

  /// Reads the sizes of a basket's lists from their counter.
  std::vector<std::int64_t> counted_sizes(TreeSeries const& series, Branch::Basket const& basket) const {
    auto const counter = counter_of(series);
    if (!counter) throw Fault("a basket does not say where each entry starts");
    Pieces const pieces = pieces_of(*counter);
    std::int64_t const end = basket.first_entry + basket.entries;
    verify(end <= pieces.items, "it has more entries than its counter");
    std::vector<std::int64_t> sizes;
    for (std::int64_t entry = basket.first_entry; entry < end;) {
      std::size_t const piece = pieces.find(entry);
      Decoded const counts = pieces.decode(piece);
      std::int64_t const here = std::min(end, pieces.end_of(piece)) - entry;
      std::byte const* const from = counts.values + (entry - pieces.list[piece].first_item) * counts.type.bytes;
      sizes.resize(sizes.size() + here);
      verify(!convert(counts.type, from, std::span(sizes).last(here)), "its counter is out of range");
      entry += here;
    }
    return sizes;
  }

  Pieces pieces_of(std::size_t number) const override {
    TreeSeries const& series = all_[number];
    Pieces pieces{where() + "/" + series.name};
    if (series.branch->entries < events_)
      throw Error(pieces.where, message("has ", series.branch->entries, " entries, but its tree has ", events_));
    EntryForm const form = series.form.entries.value();
    auto baskets = naming(pieces.where, [&] {
      verify(series.fixed_size() <= 1 << 20, "its arrays are longer than the limit of 2^20");
      return series.branch->baskets(record_);
    });
    pieces.items_per_event = form.length;
    for (Branch::Basket const& basket : baskets) {
      pieces.list.push_back({pieces.items, basket.first_entry, basket.stored_bytes, pieces.list.size(), basket.position,
                             std::llround(series.branch->expansion * static_cast<double>(basket.stored_bytes))});
      pieces.items += basket.entries * form.length;
    }
    pieces.inspect = [form, baskets](std::size_t piece, ByteSpan stored) {
      return inspect_basket(stored, baskets[piece], form);
    };
    pieces.decode = [this, &series, form, baskets = std::move(baskets)](std::size_t piece) {
      return decode_basket(*file_, baskets[piece], form, [&] { return counted_sizes(series, baskets[piece]); });
    };
    return pieces;
  }

  Record record_;
  TreeHeader header_;
  std::vector<TreeSeries> all_;
  std::unordered_map<std::byte const*, std::size_t> by_identity_;
};

}  // namespace

std::shared_ptr<events::Container const> open_ttree(std::shared_ptr<File const> const& file, Key const& key,
                                                    std::string const& where) {
  return std::make_shared<TreeContainer>(file, key, where);
}

}  // namespace thresher::io::root
