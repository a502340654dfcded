// libFuzzer's entry points. The last argument is a folder for the corpus, named as its target.

#include "fuzz/targets.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

namespace {
thresher::tests::fuzz::Target chosen{};
}

extern "C" int LLVMFuzzerInitialize(int const* count, char*** arguments) {
  std::filesystem::path const corpus = (*arguments)[*count - 1];
  auto const all = thresher::tests::fuzz::targets();
  chosen =
      all.at(std::ranges::find_if(all, [&](auto const& each) { return corpus.stem() == each.name; }) - all.begin());
  for (std::size_t i = 0; i < chosen.samples.size() && is_directory(corpus); ++i)
    std::ofstream(corpus / std::to_string(i)) << chosen.samples[i];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(std::uint8_t const* data, std::size_t size) {
  chosen.run({data, data + size});
  return 0;
}
