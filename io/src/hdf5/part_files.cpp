// HDF5 would write the parts one after another, under its lock. So the rows go to a fixed place in each by `pwrite`,
// and only at the end does HDF5 declare a contiguous dataset there.

#include <thresher/io/hdf5/node.hpp>
#include <thresher/io/hdf5/part_files.hpp>
#include <thresher/io/hdf5/types.hpp>

#include <fmt/format.h>

#include <numeric>
#include <random>
#include <regex>

namespace thresher::io::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t stripe_bytes = 1 << 20;
/// HDF5 is told to put whatever is larger than this at a multiple of it. Only the rows are, so they start here.
constexpr std::int64_t rows_at = 32 << 10;
constexpr char const* unwritable = "cannot be written";

std::string ending_of_parts(std::int64_t token) { return fmt::format("-{:08x}.h5", token); }

/// The parts lie beside the file that a link leads to. Their names must not get too long.
fs::path name_of_part(fs::path const& main, int number, std::int64_t token) {
  fs::path const target = fs::weakly_canonical(main);
  return target.parent_path() /
         fmt::format("{}.part{}{}", target.stem().string().substr(0, 200), number, ending_of_parts(token));
}

/// Returns nothing unless the file is an output with parts.
std::optional<std::int64_t> token_of(fs::path const& file) try {
  if (!fs::is_regular_file(file)) return std::nullopt;
  Node const root = Node::open({file, ""});
  return root.has_attribute("parts_token") ? std::optional(root.integer_attribute("parts_token")) : std::nullopt;
} catch (Error const&) {
  return std::nullopt;
}

std::vector<hsize_t> with_first(std::int64_t first, Writer::Inner const& rest) {
  std::vector<hsize_t> all{static_cast<hsize_t>(first)};
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

/// Selects `count` runs of `block` rows, `stride` apart, in a dataset of `size` rows.
Handle runs_of_rows(std::int64_t size, Writer::Inner const& inner, std::int64_t first, std::int64_t stride,
                    std::int64_t count, std::int64_t block) {
  Writer::Inner const ones(inner.size(), 1);
  Handle space(H5Screate_simple(static_cast<int>(inner.size() + 1), with_first(size, inner).data(), nullptr));
  H5Sselect_hyperslab(space, H5S_SELECT_SET, with_first(first, Writer::Inner(inner.size())).data(),
                      with_first(stride, ones).data(), with_first(count, ones).data(), with_first(block, inner).data());
  return space;
}

}  // namespace

PartFiles::Part::Part(fs::path const& path) : file(path, OutputFormat::hdf5, false) {
  Lock const lock;
  Handle const access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_alignment(access, rows_at, rows_at);
  hdf5 = Handle(check(H5Fcreate(file.temporary().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), path, unwritable));
}

PartFiles::PartFiles(OutputFile const& main, int count, NumberType type, Writer::Inner inner)
    : type_(type),
      inner_(std::move(inner)),
      row_bytes_(std::reduce(inner_.begin(), inner_.end(), static_cast<std::int64_t>(type.bytes), std::multiplies{})),
      stripe_rows_((stripe_bytes + row_bytes_ - 1) / row_bytes_),
      token_(std::random_device{}()),
      workers_(count) {
  std::error_code ignored;
  for (int number = 0; number < count; ++number) {
    Part const& part = parts_.emplace_back(name_of_part(main.path(), number, token_));
    fs::permissions(part.file.temporary(), fs::status(main.temporary()).permissions(), ignored);
  }
}

PartFiles::~PartFiles() {
  std::error_code ignored;
  for (Part const& part : parts_) {
    if (!is_kept_ && part.file.is_committed()) fs::remove(part.file.path(), ignored);
  }
}

std::vector<fs::path> PartFiles::only_of(fs::path const& main) {
  auto const token = token_of(main);
  if (!token) return {};
  fs::path const target = fs::weakly_canonical(main);
  std::vector<fs::path> parts;
  std::error_code unlisted;
  for (fs::directory_entry const& entry : fs::directory_iterator(target.parent_path(), unlisted)) {
    std::string const name = entry.path().filename();
    if (name.find(".part") != std::string::npos && name.ends_with(ending_of_parts(*token))) {
      parts.push_back(entry);
    } else if (entry.path() != target && !entry.is_symlink() && token_of(entry) == token) {
      return {};  // A copy of the output needs them too.
    }
  }
  return parts;
}

void PartFiles::append(Array const& rows) {
  std::int64_t const stripe = stripe_rows_ * row_bytes_;
  std::int64_t const count = std::ssize(parts_);
  std::int64_t const begin = rows_ * row_bytes_;
  std::int64_t const end = begin + rows.bytes();
  std::int64_t const first = begin / stripe;
  for (std::int64_t own = first; own < first + count && own * stripe < end; ++own) {
    workers_.post([=, &file = parts_[own % count].file, start = rows_at + rounds_ * stripe] {
      for (std::int64_t s = own; s * stripe < end; s += count) {
        std::int64_t const from = std::max(s * stripe, begin);
        file.write(start + s / count * stripe + from % stripe,
                   rows.values().subspan(from - begin, std::min((s + 1) * stripe, end) - from));
      }
    });
  }
  rows_ += rows.bytes() / row_bytes_;
  if (!rows.owner) workers_.wait();
}

void PartFiles::end_dataset(Writer& main, std::string const& path) {
  workers_.wait();
  Lock const lock;
  std::int64_t const round = stripe_rows_ * std::ssize(parts_);
  std::int64_t const all_rounds = rounds_ + (rows_ + round - 1) / round;
  Handle const properties(H5Pcreate(H5P_DATASET_CREATE));
  for (std::int64_t start = 0; Part const& part : parts_) {
    // To HDF5 a single % in the name of a source stands for a number.
    std::string const name = std::regex_replace(part.file.path().filename().string(), std::regex("%"), "%%");
    auto const map = [&](std::int64_t first_round, std::int64_t count, std::int64_t block) {
      if (count == 0 || block <= 0) return;
      Handle const here = runs_of_rows(rows_, inner_, first_round * round + start, round, count, block);
      Handle const there =
          runs_of_rows(all_rounds * stripe_rows_, inner_, (rounds_ + first_round) * stripe_rows_, 1, 1, count * block);
      check(H5Pset_virtual(properties, here, name.c_str(), "/data", there), part.file.path(), unwritable);
    };
    map(0, rows_ / round, stripe_rows_);
    map(rows_ / round, 1, std::min(rows_ % round - start, stripe_rows_));
    start += stripe_rows_;
  }
  main.reserve(path, type_, std::exchange(rows_, 0), inner_, properties);
  rounds_ = all_rounds;
}

void PartFiles::complete(Part& part) const {
  Lock const lock;
  std::string const name = part.file.path();
  Handle const properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);
  Handle const space(H5Screate_simple(static_cast<int>(inner_.size() + 1),
                                      with_first(rounds_ * stripe_rows_, inner_).data(), nullptr));
  Handle data(check(H5Dcreate2(part.hdf5, "/data", datatype(type_), space, H5P_DEFAULT, properties, H5P_DEFAULT), name,
                    unwritable));
  if (rounds_ > 0 && H5Dget_offset(data) != rows_at)
    throw Error(name, "cannot be written: HDF5 has put its data elsewhere");
  check(H5Dclose(data.release()), name, unwritable);
  check(H5Fflush(part.hdf5, H5F_SCOPE_LOCAL), name, unwritable);
  check(H5Fclose(part.hdf5.release()), name, unwritable);
}

void PartFiles::close(Writer& main) {
  for (Part& part : parts_) complete(part);
  main.attribute("/", "parts", std::ssize(parts_));
  main.attribute("/", "parts_token", token_);
}

void PartFiles::commit() {
  for (Part& part : parts_) workers_.post([&part] { part.file.commit(); });
  workers_.wait();
}

}  // namespace thresher::io::hdf5
