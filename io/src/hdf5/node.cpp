#include "hdf5/virtual_mappings.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/io/hdf5/node.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>
#include <memory>
#include <set>

namespace thresher::io::hdf5 {
namespace {

Handle open_file(std::filesystem::path const& file) {
  std::error_code error;
  auto const status = std::filesystem::status(file, error);
  bool const has_colon = file.filename().string().find(':') != std::string::npos;
  if (error)
    throw Error(file, "cannot be opened: " + error.message() + (has_colon ? "; a path inside is FILE:/path" : ""));
  if (!std::filesystem::is_regular_file(status)) throw Error(file, "is not a regular file");

  Handle handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (handle.valid()) return handle;
  std::string const cause = last_error();
  // A file that is being written in SWMR mode, or whose writer ended without closing it, opens only in that mode.
  if (cause.starts_with("file is already open for write")) {
    handle = Handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, H5P_DEFAULT));
    if (handle.valid()) return handle;
    throw Error(file, "is being written, or its writer did not close it; when that has ended, run h5clear -s on it");
  }
  if (cause.starts_with("file signature not found")) throw Error(file, "is not an HDF5 file");
  if (cause.starts_with("truncated file")) {
    throw Error(file, fmt::format("is truncated: it ends after {} bytes; copy or write it again",
                                  std::filesystem::file_size(file, error)));
  }
  if (cause == errno_text(EAGAIN)) throw Error(file, "is locked by a program that is writing it; close it there");
  throw Error(file, "cannot be opened: " + cause);
}

/// Tells one object from another, whichever links led to them.
std::string identity(Node const& node) {
  Lock const lock;
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  check(H5Oget_info3(node.id(), &info, H5O_INFO_BASIC), node.where(), unreadable);
  auto const address = info.token;
#else
  H5O_info_t info{};
  check(H5Oget_info2(node.id(), &info, H5O_INFO_BASIC), node.where(), unreadable);
  auto const address = info.addr;
#endif
  return std::to_string(info.fileno) + ":" + std::string(reinterpret_cast<char const*>(&address), sizeof(address));
}

std::string read_text(hid_t type, std::function<void(void*)> const& read) {
  if (H5Tis_variable_str(type) > 0) {
    char* characters = nullptr;
    read(static_cast<void*>(&characters));
    std::unique_ptr<char, herr_t (*)(void*)> const owner(characters, H5free_memory);
    return characters == nullptr ? "" : characters;
  }
  std::string result(H5Tget_size(type), '\0');
  read(result.data());
  result.resize(std::min(result.find('\0'), result.find_last_not_of(' ') + 1));
  return result;
}

/// Opens an attribute, and checks that it holds one value.
struct Attribute {
  Attribute(Node const& node, char const* name)
      : where(fmt::format("{}, attribute '{}'", node.where(), name)),
        handle(check(H5Aopen(node.id(), name, H5P_DEFAULT), where, unreadable)),
        type(check(H5Aget_type(handle), where, unreadable)) {
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(handle))) != 1) throw Error(where, "must hold one value");
  }

  bool is_text() const { return H5Tget_class(type) == H5T_STRING; }

  std::string text() const {
    if (!is_text()) throw Error(where, "must be text");
    return read_text(type, [&](void* out) { check(H5Aread(handle, type, out), where, unreadable); });
  }

  Lock lock;
  std::string where;
  Handle handle;
  Handle type;
};

}  // namespace

Node::Node(Handle handle, std::string file, std::string path)
    : handle_(std::move(handle)), file_(std::move(file)), path_(std::move(path)) {}

Node Node::open(InputName const& input) {
  Lock const lock;
  Node root = root_of(open_file(input.file), input.file);
  return input.inside.empty() ? root : root.child(input.inside);
}

Node Node::root_of(hid_t file, std::string const& name) {
  Lock const lock;
  return {Handle(check(H5Oopen(file, "/", H5P_DEFAULT), name, unreadable)), name, "/"};
}

bool Node::is_live() const {
  Lock const lock;
  unsigned intent = 0;
  return H5Fget_intent(Handle(H5Iget_file_id(handle_)), &intent) >= 0 && (intent & H5F_ACC_SWMR_READ) != 0;
}

std::filesystem::path Node::physical_file() const {
  Lock const lock;
  return get_name(where(), [&](char* name, std::size_t size) { return H5Fget_name(handle_, name, size); });
}

bool Node::is_group() const {
  Lock const lock;
  return H5Iget_type(handle_) == H5I_GROUP;
}

bool Node::is_dataset() const {
  Lock const lock;
  return H5Iget_type(handle_) == H5I_DATASET;
}

std::vector<std::int64_t> Node::shape() const {
  Lock const lock;
  if (!is_dataset()) throw Error(where(), "is not a dataset");
  Handle space(H5Dget_space(handle_));
  if (!space.valid()) {
    auto const held = live_sources(*this);
    space = Handle(check(H5Dget_space(handle_), where(), unreadable));
  }
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space), where(), unreadable));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr), where(), unreadable);
  return {extents.begin(), extents.end()};
}

std::optional<std::string> Node::text() const {
  Lock const lock;
  if (!is_dataset()) return std::nullopt;
  Handle const type(check(H5Dget_type(handle_), where(), unreadable));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Dget_space(handle_))) != 1)
    return std::nullopt;
  return read_text(
      type, [&](void* out) { check(H5Dread(handle_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out), where(), unreadable); });
}

std::vector<std::string> Node::children() const {
  Lock const lock;
  std::vector<std::string> names;
  auto const add = [](hid_t /*group*/, char const* name, H5L_info_t const* /*link*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Literate(handle_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names), where(), unreadable);
  std::ranges::sort(names);
  return names;
}

std::string Node::path_of(std::string const& child) const {
  std::string path = (std::filesystem::path(path_) / child).lexically_normal();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::optional<Node> Node::try_child(std::string const& path) const {
  Lock const lock;
  Handle handle(H5Oopen(handle_, path.c_str(), H5P_DEFAULT));
  if (H5L_info_t link{}; !handle.valid() && H5Lget_info(handle_, path.c_str(), &link, H5P_DEFAULT) >= 0) {
    // A link may lead to a file that opens only in SWMR mode.
    Handle const access(H5Pcreate(H5P_LINK_ACCESS));
    H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ);
    handle = Handle(H5Oopen(handle_, path.c_str(), access));
  }
  if (!handle.valid()) return std::nullopt;
  return Node(std::move(handle), file_, path_of(path));
}

Node Node::child(std::string const& path) const {
  Lock const lock;
  if (auto node = try_child(path)) return std::move(*node);
  Handle const again(H5Oopen(handle_, path.c_str(), H5P_DEFAULT));
  std::string const cause = last_error();
  std::string const place = file_ + ":" + path_of(path);
  H5L_info_t link{};
  if (H5Lget_info(handle_, path.c_str(), &link, H5P_DEFAULT) < 0) throw Error(place, "is missing");
  if (link.type == H5L_TYPE_EXTERNAL) {  // HDF5 2 does not name the file.
    std::string value(link.u.val_size, '\0');
    char const* target = "";
    if (H5Lget_val(handle_, path.c_str(), value.data(), value.size(), H5P_DEFAULT) >= 0)
      H5Lunpack_elink_val(value.data(), value.size(), nullptr, &target, nullptr);
    throw Error(place, fmt::format("is a link that leads nowhere in {}: {}", target, cause));
  }
  throw Error(place, (link.type == H5L_TYPE_HARD ? "is damaged: " : "is a link that leads nowhere: ") + cause);
}

bool Node::visit_groups(std::function<bool(Node const&)> const& visit) const {
  std::deque<std::pair<Node, int>> waiting{{*this, 0}};
  std::set<std::string> seen{identity(*this)};
  int objects = 0;
  for (; !waiting.empty(); waiting.pop_front()) {
    Node const& group = waiting.front().first;
    int const depth = waiting.front().second;
    if (depth > max_search_depth) return false;
    if (!visit(group)) continue;
    for (std::string const& name : group.children()) {
      if (++objects > max_search_objects) return false;
      auto member = group.try_child(name);
      if (member && member->is_group() && seen.insert(identity(*member)).second) {
        waiting.emplace_back(std::move(*member), depth + 1);
      }
    }
  }
  return true;
}

std::optional<std::string> Node::find_attribute(std::string const& name) const {
  Lock const lock;
  std::vector<std::string> names;
  auto const add = [](hid_t, char const* found, H5A_info_t const*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(found);
    return 0;
  };
  check(H5Aiterate2(handle_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), where(), unreadable);
  auto const match =
      std::ranges::find(names, lowercase(name), [](std::string const& other) { return lowercase(other); });
  return match == names.end() ? std::nullopt : std::optional(*match);
}

bool Node::has_attribute(char const* name) const {
  Lock const lock;
  return check(H5Aexists(handle_, name), where(), unreadable) > 0;
}

std::string Node::text_attribute(char const* name) const { return Attribute(*this, name).text(); }

double Node::number_attribute(char const* name) const {
  Attribute const attribute(*this, name);
  double value = 0;
  if (attribute.is_text()) {
    std::string const text = attribute.text();
    auto const parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) value = NAN;
  } else {
    check(H5Aread(attribute.handle, H5T_NATIVE_DOUBLE, &value), attribute.where, unreadable);
  }
  return value;
}

std::int64_t Node::integer_attribute(char const* name) const {
  double const value = number_attribute(name);
  if (!(std::abs(value) < 0x1p53) || value != std::trunc(value)) {
    throw Error(Attribute(*this, name).where, "must be a whole number below 2^53");
  }
  return static_cast<std::int64_t>(value);
}

std::vector<std::int64_t> Node::integers_attribute(char const* name) const {
  Lock const lock;
  std::string const place = fmt::format("{}, attribute '{}'", where(), name);
  Handle const attribute(check(H5Aopen(handle_, name, H5P_DEFAULT), place, unreadable));
  std::vector<std::int64_t> values(
      check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))), place, unreadable));
  if (!values.empty()) check(H5Aread(attribute, H5T_NATIVE_INT64, values.data()), place, unreadable);
  return values;
}

}  // namespace thresher::io::hdf5
