#include <thresher/core/letter_case.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/frames/detail/large_maps.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

#include <regex>

namespace thresher::io {
namespace {

std::int64_t count_values(SmallArray const& array) {
  double count = 1;
  for (std::int64_t const size : array.shape) count *= static_cast<double>(size);
  if (count < 0 || count > SmallArray::max_values) throw Error(array.where, "has more than the limit of 2^28 values");
  return static_cast<std::int64_t>(count);
}

/// Gives `array` the values that `read` stores as `type`.
void load_values(SmallArray& array, NumberType type, std::function<void(std::span<std::byte>)> const& read) {
  array.values = detail::zeroed_map<double>(count_values(array));
  if (array.values.empty()) return;
  if (type == NumberType::of<double>()) return read(std::as_writable_bytes(std::span(array.values)));
  auto stored = detail::zeroed_map<std::uint8_t>(array.values.size() * type.bytes);
  auto const bytes = std::as_writable_bytes(std::span(stored));
  read(bytes);
  detail::share_map(array.values.size(), [&](std::size_t begin, std::size_t end) {
    convert(type, &bytes[begin * type.bytes], std::span(array.values).subspan(begin, end - begin));
  });
}

/// Reorders values that NumPy has saved with the first index running fastest.
void from_fortran_order(SmallArray& array) {
  std::vector<double> const stored = array.values;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    std::size_t rest = i;
    std::size_t place = 0;
    for (std::int64_t const size : array.shape) {
      place = place * size + rest % size;
      rest /= size;
    }
    array.values[place] = stored[i];
  }
}

SmallArray read_npy(std::filesystem::path const& path) {
  InputFile const file(path);
  std::string const start = file.text(512);
  static std::regex const header(
      R"(\{'descr': '([<>|])([biuf])([1248])', 'fortran_order': (True|False), 'shape': \(((?:\d{1,9},? ?){1,3})\), \} *\n)");
  std::smatch match;
  if (!start.starts_with("\x93NUMPY") || !std::regex_search(start, match, header) ||
      match.str(2) + match.str(3) == "f1") {
    throw Error(path, "is not a NumPy array of numbers with one to three dimensions");
  }
  using Kind = NumberType::Kind;
  NumberType const type{match[2] == "f"   ? Kind::real
                        : match[2] == "i" ? Kind::signed_integer
                                          : Kind::unsigned_integer,
                        std::stoul(match[3]), match[1] == ">"};
  SmallArray array{path, {}, {}};
  std::istringstream sizes(match[5]);
  for (std::int64_t size = 0; sizes >> size; sizes.ignore()) array.shape.push_back(size);
  std::int64_t const bytes = count_values(array) * static_cast<std::int64_t>(type.bytes);
  if (match.position() + match.length() + bytes > file.size()) throw Error(path, "is cut short");
  load_values(array, type, [&](std::span<std::byte> out) { file.read(match.position() + match.length(), out); });
  if (match[4] == "True") from_fortran_order(array);
  return array;
}

}  // namespace

SmallArray SmallArray::of(hdf5::Node const& dataset) {
  SmallArray array{dataset.where(), dataset.shape(), {}};
  hdf5::Delivery const delivery = numbers_of(dataset);
  auto const storage = hdf5::Storage::open(dataset, delivery);
  load_values(array, delivery.type, [&](std::span<std::byte> out) { storage->read(0, out); });
  return array;
}

SmallArray SmallArray::read(InputName const& input, std::string const& usual_name) {
  if (lowercase(input.file.extension().string()) == ".npy") return read_npy(input.file);
  return of(find_dataset(input, usual_name));
}

hdf5::Node find_dataset(InputName const& input, std::string const& usual_name) {
  hdf5::Node start = hdf5::Node::open(input);
  if (start.is_dataset()) return start;
  auto const names = start.children();
  auto const is_usual = [&](std::string const& name) {
    return lowercase(name) == usual_name || lowercase(name) == usual_name + "s";
  };
  if (auto const usual = find_one(names, is_usual, start.where(), "the " + usual_name))
    return start.child(names[*usual]);
  if (names.size() == 1 && start.child(names.front()).is_dataset()) return start.child(names.front());
  if (names.size() == 1 && names.front() == "inputs")
    throw Error(start.where(), "holds several results; name one as FILE:/inputs/0");
  throw Error(start.where(),
              fmt::format("has no dataset '{}'; name one as FILE:/path. It holds {}", usual_name, list_names(names)));
}

}  // namespace thresher::io
