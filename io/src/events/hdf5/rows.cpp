#include "events/hdf5/rows.hpp"
#include "hdf5/records.hpp"

#include <fmt/format.h>

#include <cstring>
#include <memory_resource>

namespace thresher::io::events {
namespace {

using hdf5::Handle;
using hdf5::Member;
using hdf5::unreadable;

NumberType type_of(hdf5::Delivery const& delivery) {
  NumberType type = delivery.type;
  type.boolean = delivery.is_boolean;
  return type;
}

std::vector<std::string> names_of(std::vector<Member> const& members) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  return names;
}

Member member_for(std::vector<Member> const& members, std::string const& field, std::string const& where) {
  std::string const key = field_key(names_of(members), field);
  auto const matches = [&](Member const& member) { return is_field(member.name, key); };
  if (Member const* const found = only_match(members, matches, where, field, &Member::name)) return *found;
  throw Error(where, fmt::format("has no member '{}'; it has {}", field, list_names(names_of(members))));
}

void deliver(NumberType stored, void const* values, std::int64_t first, std::int64_t count,
             RowReader::Target const& target, std::string const& where) {
  with_type(target.type, [&]<class T>(T /*type*/) {
    if (!convert(stored, static_cast<std::byte const*>(values),
                 std::span(reinterpret_cast<T*>(target.values) + first, count)))
      return;
    throw Error(where, "has a value that is not a whole number that fits " + target.type.name());
  });
}

/// Reads a compound dataset with a row of records for each event.
class PaddedRows : public RowReader {
 public:
  /// Every record of a scalar counts.
  PaddedRows(hdf5::Node const& dataset, std::span<StoredField const> fields, Collection& collection)
      : records_(dataset) {
    where = dataset.where();
    description = fmt::format("{}: padded records, {}", dataset.path(), records_.storage().describe());
    files = records_.storage().files();
    if (!collection.is_scalar) valid_ = member_for(records_.members(), "valid", where);
    for (StoredField const& field : fields.first(collection.field_count))
      collection.types.push_back(
          type_of(fields_.emplace_back(member_for(records_.members(), field.member, where)).delivery));
    collection.events = records_.rows();
  }

  void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const override {
    std::ranges::fill(sizes, 0);
    each_stretch(first_event, std::ssize(sizes), [&](std::int64_t done, auto const& /*bytes*/, auto const& present) {
      for (std::int64_t const record : present) ++sizes[done + record / records_.width()];
    });
  }

  void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
            std::span<Target const> targets) const override {
    if (fields_.empty()) return;
    each_stretch(first_event, std::ssize(offsets) - 1, [&](std::int64_t done, auto const& bytes, auto const& present) {
      if (offsets[done] + std::ssize(present) > offsets.back()) throw Error(where, "changed while it was being read");
      for (std::size_t f = 0; f < fields_.size(); ++f) {
        NumberType const type = fields_[f].delivery.type;
        std::vector<std::byte> packed(present.size() * type.bytes);
        for (std::size_t i = 0; i < present.size(); ++i) {
          std::memcpy(&packed[i * type.bytes], &bytes[present[i] * records_.record_bytes() + fields_[f].offset],
                      type.bytes);
        }
        deliver(type, packed.data(), offsets[done], std::ssize(present), targets[f], where);
      }
    });
  }

 private:
  /// Hands over a few MiB of rows at a time, with the records in them that are valid.
  template <class Use>
  void each_stretch(std::int64_t first_event, std::int64_t events, Use const& use) const {
    std::size_t const size = records_.record_bytes();
    auto const stretch = static_cast<std::int64_t>(1 + (4 << 20) / (1 + records_.width() * size));
    for (std::int64_t done = 0; done < events; done += stretch) {
      auto const bytes = records_.read(first_event + done, std::min(stretch, events - done));
      std::vector<std::int64_t> present;
      for (std::size_t record = 0; record < bytes.size() / size; ++record) {
        auto const flag = valid_ ? std::span(bytes).subspan(record * size + valid_->offset, valid_->delivery.type.bytes)
                                 : std::span<std::byte const>();
        if (!valid_ || std::ranges::count(flag, std::byte{0}) < std::ssize(flag))
          present.push_back(static_cast<std::int64_t>(record));
      }
      use(done, bytes, present);
    }
  }

  hdf5::Records records_;
  std::optional<Member> valid_;
  std::vector<Member> fields_;
};

Handle element_type(hdf5::Node const& dataset) {
  hdf5::Lock const lock;
  return Handle(hdf5::check(H5Tget_super(hdf5::stored_type(dataset)), dataset.where(), unreadable));
}

/// Reads variable-length datasets. HDF5 alone can follow these into its heap, so only one thread reads at a time.
class VariableRows : public RowReader {
 public:
  VariableRows(std::span<StoredField const> fields, Collection& collection) {
    description = "variable-length rows, read by HDF5 on one thread";
    where = fields.front().dataset.where();
    hdf5::Lock const lock;
    for (auto const& [dataset, name] : fields) {
      if (!name.empty() && is_variable_length(dataset)) {
        Member const member = member_for(hdf5::members_of(element_type(dataset)), name, dataset.where());
        Handle const alone(H5Tcreate(H5T_COMPOUND, member.delivery.type.bytes));
        H5Tinsert(alone, member.name.c_str(), 0, member.delivery.memory_type);
        add(dataset, alone, type_of(member.delivery), collection);
      } else if (auto const numbers =
                     is_variable_length(dataset) ? hdf5::delivery_of(element_type(dataset)) : std::nullopt) {
        add(dataset, numbers->memory_type, type_of(*numbers), collection);
      } else {
        throw Error(dataset.where(), "does not hold variable-length rows of numbers, as the collection needs");
      }
    }
    collection.types.resize(collection.field_count);
  }

  void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const override {
    each_row(columns_.front(), first_event, std::ssize(sizes),
             [&](std::int64_t e, hvl_t const& row) { sizes[e] = static_cast<std::int64_t>(row.len); });
  }

  void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
            std::span<Target const> targets) const override {
    for (std::size_t f = 0; f < targets.size(); ++f) {
      std::string const own = columns_[f].dataset.where();
      each_row(columns_[f], first_event, std::ssize(offsets) - 1, [&](std::int64_t e, hvl_t const& row) {
        if (std::cmp_not_equal(row.len, offsets[e + 1] - offsets[e])) {
          throw Error(own, fmt::format("disagrees with {} on the number of objects in event {}",
                                       columns_.front().dataset.path(), first_event + e));
        }
        deliver(columns_[f].type, row.p, offsets[e], offsets[e + 1] - offsets[e], targets[f], own);
      });
    }
  }

 private:
  struct Ragged {
    hdf5::Node dataset;
    Handle memory_type;
    NumberType type;
  };

  /// `element` is a number, or a compound of just that.
  void add(hdf5::Node const& dataset, Handle const& element, NumberType type, Collection& collection) {
    auto const shape = dataset.shape();
    if (shape.size() != 1)
      throw Error(dataset.where(), fmt::format("has {} dimensions, but a column has 1", shape.size()));
    if (shape.front() > hdf5::Storage::max_size)
      throw Error(dataset.where(), "declares more than the limit of 2^48 values");
    if (!columns_.empty() && shape.front() != collection.events) {
      throw Error(dataset.where(), fmt::format("has {} events, but {} has {}", shape.front(),
                                               columns_.front().dataset.path(), collection.events));
    }
    if (shape.front() > 0 && H5Dget_storage_size(dataset.id()) == 0)
      throw Error(dataset.where(), "was created but never written");
    files.push_back(dataset.physical_file());
    columns_.push_back({dataset, Handle(H5Tvlen_create(element)), type});
    collection.events = shape.front();
    collection.types.push_back(type);
  }

  static void* allocate(std::size_t bytes, void* arena) noexcept {
    return bytes > 1U << 30 ? nullptr : static_cast<std::pmr::memory_resource*>(arena)->allocate(bytes + 1);
  }

  template <class Use>
  static void each_row(Ragged const& column, std::int64_t first_event, std::int64_t events, Use const& use) {
    constexpr std::int64_t stretch = 4096;
    std::string const own = column.dataset.where();
    for (std::int64_t done = 0; done < events; done += stretch) {
      std::pmr::monotonic_buffer_resource arena;
      std::vector<hvl_t> rows(std::min(stretch, events - done));
      {
        hdf5::Lock const lock;
        Handle const transfer(H5Pcreate(H5P_DATASET_XFER));
        H5Pset_vlen_mem_manager(
            transfer, allocate, static_cast<std::pmr::memory_resource*>(&arena), [](void*, void*) {}, nullptr);
        hsize_t const start = first_event + done;
        hsize_t const count = rows.size();
        Handle const selection(hdf5::check(H5Dget_space(column.dataset.id()), own, unreadable));
        H5Sselect_hyperslab(selection, H5S_SELECT_SET, &start, nullptr, &count, nullptr);
        Handle const memory(H5Screate_simple(1, &count, nullptr));
        hdf5::check(H5Dread(column.dataset.id(), column.memory_type, memory, selection, transfer, rows.data()), own,
                    unreadable);
      }
      for (std::int64_t e = 0; e < std::ssize(rows); ++e) use(done + e, rows[e]);
    }
  }

  std::vector<Ragged> columns_;
};

}  // namespace

bool is_variable_length(hdf5::Node const& dataset) {
  hdf5::Lock const lock;
  return dataset.is_dataset() && H5Tget_class(hdf5::stored_type(dataset)) == H5T_VLEN;
}

std::vector<std::string> fields_of_rows(hdf5::Node const& dataset) {
  if (is_variable_length(dataset)) return names_of(hdf5::members_of(element_type(dataset)));
  auto names = names_of(hdf5::members_of(hdf5::stored_type(dataset)));
  bool const is_padded = dataset.shape().size() == 2 &&
                         std::erase_if(names, [](std::string const& name) { return lowercase(name) == "valid"; }) > 0;
  return is_padded ? names : std::vector<std::string>();
}

std::vector<std::string> scalars_of_records(hdf5::Node const& dataset) {
  return dataset.shape().size() == 1 ? names_of(hdf5::members_of(hdf5::stored_type(dataset)))
                                     : std::vector<std::string>();
}

Collection open_rows(Selection const& selection, std::span<StoredField const> fields) {
  Collection collection{selection};
  if (hdf5::Node const& first = fields.front().dataset; is_variable_length(first)) {
    collection.rows = std::make_shared<VariableRows>(fields, collection);
  } else {
    collection.rows = std::make_shared<PaddedRows>(first, fields, collection);
  }
  return collection;
}

}  // namespace thresher::io::events
