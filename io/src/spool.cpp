#include <thresher/io/input_file.hpp>
#include <thresher/io/spool.hpp>

#include <vector>

namespace thresher::io {

Spool::Spool(std::filesystem::path const& output)
    : place_(output, format_named_by(output).value_or(OutputFormat::other), true),
      file_(place_.temporary(), std::ios::binary) {
  check();
}

void Spool::check() {
  if (!file_) throw Error(place_.path(), "cannot be written: " + errno_text());
}

std::int64_t Spool::add(Record record) {
  auto const put_size = [&](std::size_t size) { file_.write(reinterpret_cast<char const*>(&size), sizeof size); };
  put_size(record.size());
  for (auto const field : record) {
    put_size(field.size());
    file_.write(reinterpret_cast<char const*>(field.data()), std::ssize(field));
  }
  check();
  return file_.tellp();
}

std::filesystem::path Spool::close() {
  file_.close();
  check();
  return place_.temporary();
}

void Spool::replay(std::filesystem::path const& output, std::string const& name,
                   std::function<void(std::span<std::vector<std::byte>>)> const& visit) {
  auto const path = std::filesystem::weakly_canonical(output).parent_path() / name;
  if (!std::filesystem::exists(path)) throw Error(output, "must lie in a folder that all ranks share");
  InputFile const file(path);
  std::int64_t position = 0;
  auto const take = [&](std::span<std::byte> out) {
    file.read(position, out);
    position += std::ssize(out);
  };
  auto const take_size = [&] {
    std::size_t size = 0;
    take(std::as_writable_bytes(std::span(&size, 1)));
    return size;
  };
  std::vector<std::vector<std::byte>> fields;
  while (position < file.size()) {
    fields.resize(take_size());
    for (auto& field : fields) {
      field.resize(take_size());
      take(field);
    }
    visit(fields);
  }
}

}  // namespace thresher::io
