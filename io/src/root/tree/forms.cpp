#include "root/tree/forms.hpp"

namespace thresher::io::root {
namespace {

using EntryKind = EntryForm::Kind;

/// Holds the ways in which a TTree names one type of number.
struct NumberNames {
  NumberType type;
  /// The class of a TLeaf ends with one of these letters. In lower case, that is for the unsigned type.
  std::string_view letters;
  std::array<int, 3> codes;
  std::array<std::string_view, 5> names;
};

constexpr std::array<NumberNames, 11> number_names{{
    {{.boolean = true}, "Oo", {18}, {"bool", "Bool_t"}},
    {NumberType::of<std::int8_t>(), "B", {1}, {"char", "signed char", "Char_t", "int8_t"}},
    {NumberType::of<std::uint8_t>(), "b", {11}, {"unsigned char", "UChar_t", "uint8_t"}},
    {NumberType::of<std::int16_t>(), "S", {2}, {"short", "Short_t", "int16_t"}},
    {NumberType::of<std::uint16_t>(), "s", {12}, {"unsigned short", "UShort_t", "uint16_t"}},
    {NumberType::of<std::int32_t>(), "I", {3, 6}, {"int", "Int_t", "int32_t"}},
    {NumberType::of<std::uint32_t>(), "i", {13}, {"unsigned int", "unsigned", "UInt_t", "uint32_t"}},
    {NumberType::of<std::int64_t>(), "LG", {4, 16}, {"long", "long long", "Long_t", "Long64_t", "int64_t"}},
    {NumberType::of<std::uint64_t>(),
     "lg",
     {14, 17},
     {"unsigned long", "unsigned long long", "ULong_t", "ULong64_t", "uint64_t"}},
    {NumberType::of<float>(), "Ff", {5}, {"float", "Float_t"}},
    {NumberType::of<double>(), "Dd", {8}, {"double", "Double_t"}},
}};

template <class Names, class Name>
std::optional<NumberType> number_called(Names NumberNames::* names, Name name) {
  for (NumberNames const& each : number_names) {
    if (name != Name{} && std::ranges::count(each.*names, name) > 0) return each.type;
  }
  return std::nullopt;
}

LeafForm fixed_form(NumberType type, std::int64_t length, bool is_list) {
  verify(length > 0 && length <= max_record_bytes / 8, "a leaf's length is out of range");
  return {EntryForm{EntryKind::fixed, type, length, 0, length * static_cast<std::int64_t>(type.bytes)}, is_list};
}

LeafForm form_of_leaf(BranchLeaf const& leaf) {
  std::string_view const title = leaf.named.title;
  std::string const shape(title.substr(std::min(title.find('['), title.size())));
  bool const is_counted = leaf.counter != nullptr;
  bool const is_list = is_counted || leaf.length > 1 || shape == "[1]";
  if (leaf.type == "TLeafC") return {.type = "char*"};
  if (leaf.type == "TLeafF16" || leaf.type == "TLeafD32")
    return {{}, is_list, leaf.type == "TLeafF16" ? "Float16_t" : "Double32_t", leaf.length == 1};
  char const letter = leaf.type.size() == 6 && leaf.type.starts_with("TLeaf") ? leaf.type.back() : '?';
  auto const type = number_called(&NumberNames::letters, leaf.is_unsigned ? static_cast<char>(letter | ' ') : letter);
  if (!type) return {.type = std::string(leaf.type)};
  if (std::ranges::count(shape, '[') > 1 || (is_counted && leaf.length != 1) || leaf.length < 1)
    return {{}, true, type->name() + shape};
  return is_counted ? LeafForm{EntryForm{EntryKind::counted, *type}, true} : fixed_form(*type, leaf.length, is_list);
}

std::vector<LeafForm> forms_of_leaves(Branch const& branch) {
  std::vector<LeafForm> forms(branch.leaves.size());
  std::ranges::transform(branch.leaves, forms.begin(), form_of_leaf);
  if (forms.size() == 1) return forms;
  std::int64_t stride = 0;
  for (LeafForm& form : forms) {
    if (!form.entries || form.entries->kind != EntryKind::fixed || stride > max_record_bytes)
      return {{.type = "a list of leaves that are not all numbers and plain arrays of one size"}};
    form.entries->offset = stride;
    stride += form.entries->stride;
  }
  for (LeafForm& form : forms) form.entries.value().stride = stride;
  return forms;
}

LeafForm form_of_class(std::string_view type) {
  auto const open = type.find('<');
  std::string_view const outer = type.substr(0, open);
  if (open == std::string_view::npos || (outer != "vector" && outer != "std::vector" && outer != "ROOT::VecOps::RVec"))
    return {.type = std::string(type)};
  std::string_view const inner = type.substr(open + 1, type.find_first_of(",>") - open - 1);
  auto const number = type.ends_with('>') ? number_called(&NumberNames::names, inner) : std::nullopt;
  if (number) return {EntryForm{EntryKind::vector, *number}, true};
  return {{}, true, std::string(type), inner == "Double32_t" || inner == "Float16_t"};
}

LeafForm form_of_element(Branch const& branch, std::function<MemberTypes const&()> const& member_types) {
  auto const& [class_name, checksum, version, member, role, code] = branch.element;
  // A split TClonesArray or STL container has its size in one branch, and each member of its objects in another.
  if (role == 3 || role == 4) {
    return branch.has_branches ? fixed_form(NumberType::of<std::int32_t>(), 1, false)
                               : LeafForm{{}, true, std::string(class_name)};
  }
  bool const is_in_list = role == 31 || role == 41;
  if (branch.has_branches) return {};
  if (member < 0) return role <= 0 ? form_of_class(class_name) : LeafForm{.type = std::string(class_name)};
  // A number's code grows by 20 for a fixed array of it, and by 40 for a pointer to a counted one.
  int const shape = code / 20;
  int const plain = shape < 3 ? code % 20 : 0;
  if (plain == 9 || plain == 19)
    return {{}, is_in_list || shape > 0, plain == 9 ? "Double32_t" : "Float16_t", shape != 1};
  if (code == 15 && role == 0)
    return {EntryForm{.type = NumberType::of<std::uint32_t>(), .stride = 4, .may_name_process = true}};
  auto const type = number_called(&NumberNames::codes, plain);
  if (!type) {
    std::string_view const name = member_types().find(class_name, checksum, version, member);
    if (role == 0 && (code == 300 || code == 500)) return form_of_class(name);
    return {{}, is_in_list, code == 15 ? "TObject's bits" : message(name, is_in_list ? "[]" : "")};
  }
  if (is_in_list && shape == 0) return {EntryForm{EntryKind::counted, *type}, true};
  std::int64_t const length = branch.leaves.front().length;
  if (role != 0 || std::ranges::count(branch.name, '[') > 1 || (shape == 2 && length > 1))
    return {{}, true, type->name() + "[][]"};
  return shape == 2 ? LeafForm{EntryForm{EntryKind::flagged, *type}, true} : fixed_form(*type, length, shape == 1);
}

}  // namespace

std::vector<LeafForm> forms_of(Branch const& branch, std::function<MemberTypes const&()> const& member_types) {
  if (branch.is_in_other_file) return {{.type = "a branch whose baskets are in another file"}};
  if (branch.type == "TBranch" && !branch.leaves.empty()) return forms_of_leaves(branch);
  if (branch.type == "TBranchElement" && branch.leaves.size() == 1) return {form_of_element(branch, member_types)};
  return {{.type = std::string(branch.element.class_name.empty() ? branch.type : branch.element.class_name)}};
}

}  // namespace thresher::io::root
