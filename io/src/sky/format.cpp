#include <thresher/core/letter_case.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/sky/format.hpp>

#include <algorithm>

namespace thresher::io::sky {
namespace {

template <class Get>
auto attribute_about(hdf5::Node const& dataset, std::string const& name, Get const& get)
    -> std::optional<decltype(get(dataset, ""))> {
  for (hdf5::Node const& node :
       {dataset, dataset.child(dataset.path().substr(0, std::max<std::size_t>(dataset.path().rfind('/'), 1)))}) {
    if (auto const spelling = node.find_attribute(name)) return get(node, spelling->c_str());
  }
  return std::nullopt;
}

}  // namespace

Format format_of(std::filesystem::path const& path) {
  std::string const start = InputFile(path).text(9);
  if (start.starts_with("SIMPLE  =") || start.starts_with("\x1f\x8b")) return Format::fits;
  if (start.starts_with("\x93NUMPY")) return Format::npy;
  hdf5::Lock const lock;
  return H5Fis_hdf5(path.c_str()) > 0 ? Format::hdf5 : Format::other;
}

std::string plain_name(std::string const& name) {
  std::string result = lowercase(name.substr(0, name.find_first_of("[(")));
  std::erase_if(result, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return result;
}

std::string text_about(hdf5::Node const& dataset, std::string const& name) {
  return attribute_about(dataset, name,
                         [](hdf5::Node const& node, char const* own) { return node.text_attribute(own); })
      .value_or("");
}

std::optional<double> number_about(hdf5::Node const& dataset, std::string const& name) {
  return attribute_about(dataset, name,
                         [](hdf5::Node const& node, char const* own) { return node.number_attribute(own); });
}

std::optional<std::int64_t> integer_about(hdf5::Node const& dataset, std::string const& name) {
  return attribute_about(dataset, name,
                         [](hdf5::Node const& node, char const* own) { return node.integer_attribute(own); });
}

}  // namespace thresher::io::sky
