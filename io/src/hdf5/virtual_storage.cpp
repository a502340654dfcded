#include "hdf5/virtual_storage.hpp"

#include <fmt/format.h>

#include <set>

namespace thresher::io::hdf5 {
namespace {

constexpr int max_depth = 8;
constexpr std::size_t max_open = 32;
/// Pieces of a source are read together if fewer elements than this lie between them, and they span less than that.
constexpr std::int64_t max_skipped = 8192;
constexpr std::int64_t max_together = 1 << 22;

}  // namespace

VirtualStorage::VirtualStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                               hid_t creation_properties, Mappings mappings, int depth)
    : Storage(dataset, delivery, unwritten),
      mappings_(std::move(mappings)),
      depth_(depth),
      has_fill_value_(has_own_fill_value(creation_properties)) {
  if (depth == max_depth)
    throw Error(dataset.where(), fmt::format("virtual datasets nest more than {} deep", max_depth));
  std::set<std::filesystem::path> files{dataset.physical_file()};
  for (std::size_t s = 0; s < mappings_.sources.size(); ++s) {
    auto const own = source(s);
    for (auto& file : own->files()) files.insert(std::move(file));
    has_gaps_in_sources_ = has_gaps_in_sources_ || !own->gaps().empty() || own->has_gaps_in_sources();
  }
  files_.assign(files.begin(), files.end());
  open_.clear();

  for (std::size_t m = 0; m < mappings_.all.size(); ++m) {
    Mapping const& mapping = mappings_.all[m];
    if (mapping.count == 0) continue;
    reaches_.push_back({{mapping.here.run_at(0).begin, mapping.here.run_at(mapping.count - 1).begin + 1}, m, 0});
  }
  std::ranges::sort(reaches_, {}, &Reach::own);
  std::int64_t furthest = 0;
  for (Reach& reach : reaches_) furthest = reach.furthest_end = std::max(furthest, reach.own.end);
  if (unwritten == Unwritten::all_ones && size() > 0) find_modules();
}

void VirtualStorage::find_modules() {
  std::size_t const rank = shape().size();
  frame_size_ = elements_from(rank < 3 ? 1 : rank - 2);
  std::set<Stretches> seen;
  for (Mapping const& mapping : mappings_.all) {
    Stretches area = mapping.here.footprint(frame_size_);
    if (area.empty() || !seen.insert(area).second) continue;
    mapped_.insert(mapped_.end(), area.begin(), area.end());
    modules_.push_back({std::move(area), mappings_.sources[mapping.source].file});
  }
  mapped_ = merged(std::move(mapped_));
  gaps_ = complement(mapped_, {0, frame_size_});
}

std::string VirtualStorage::describe() const { return fmt::format("virtual, from {} sources", mappings_.all.size()); }

std::shared_ptr<Storage const> VirtualStorage::source(std::size_t index) const {
  std::scoped_lock const lock(mutex_);
  auto const known = std::ranges::find(open_, index, &decltype(open_)::value_type::first);
  if (known != open_.end()) {
    open_.splice(open_.begin(), open_, known);
  } else {
    Node const node = Node::open(mappings_.sources[index]);
    auto const own = delivery_of(node);
    Delivery wanted = delivery();
    wanted.as_stored = own && own->as_stored && own->type == wanted.type;
    open_.emplace_front(index, Storage::open(node, wanted, unwritten(), depth_ + 1));
    if (open_.size() > max_open) open_.pop_back();
  }
  return open_.front().second;
}

std::vector<std::size_t> VirtualStorage::mappings_in(Stretch wanted) const {
  std::vector<std::size_t> found;
  for (auto reach = std::ranges::upper_bound(reaches_, wanted.begin, {}, &Reach::furthest_end);
       reach != reaches_.end() && reach->own.begin < wanted.end; ++reach) {
    if (reach->own.end > wanted.begin) found.push_back(reach->mapping);
  }
  std::ranges::sort(found);
  return found;
}

void VirtualStorage::fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const {
  Stretch const wanted{first, first + std::ssize(out) / element_bytes()};
  Stretches covered;
  std::vector<Piece> pieces;
  for (std::size_t const m : mappings_in(wanted)) {
    Mapping const& mapping = mappings_.all[m];
    std::int64_t const end = std::min(mapping.here.count_before(wanted.end), mapping.count);
    std::int64_t k = mapping.here.count_before(wanted.begin);
    if (k >= end) continue;
    auto const from = source(mapping.source);
    for (pieces.clear(); k < end; k += pieces.back().there.size()) {
      Stretch const here = mapping.here.run_at(k);
      Stretch there = mapping.there.run_at(k);
      there.end = there.begin + std::min({here.size(), there.size(), end - k});
      if (!pieces.empty() && there.begin / from->grain() > (pieces.back().there.end - 1) / from->grain() &&
          (there.begin - pieces.back().there.end > max_skipped ||
           there.end - pieces.front().there.begin > max_together)) {
        copy(*from, pieces, first, out, holes);
        pieces.clear();
      }
      pieces.push_back({there, here.begin});
      covered.push_back({here.begin, here.begin + there.size()});
    }
    copy(*from, pieces, first, out, holes);
  }

  for (Stretch const& unmapped : complement(merged(std::move(covered)), wanted)) {
    if (unwritten() == Unwritten::refuse && has_fill_value_) return read_with_library(first, out);
    fill_unwritten(bytes_of(out, {unmapped.begin - first, unmapped.end - first}, element_bytes()),
                   [&] { return fmt::format("some of values {} to {} have no source", first, wanted.end - 1); });
    sort_unmapped(unmapped, holes);
  }
}

void VirtualStorage::copy(Storage const& from, std::span<Piece const> pieces, std::int64_t first,
                          std::span<std::byte> out, Holes& holes) const {
  std::int64_t const grain = from.grain();
  Stretch const all{pieces.front().there.begin / grain * grain, (pieces.back().there.end + grain - 1) / grain * grain};
  auto const target = [&](Piece const& piece) {
    return out.subspan((piece.here - first) * element_bytes(), piece.there.size() * element_bytes());
  };
  Holes theirs;
  if (pieces.front().there == all) {
    theirs = from.read_with_holes(all.begin, target(pieces.front()));
  } else {
    std::size_t const bytes = all.size() * element_bytes();
    auto const spare = std::make_unique_for_overwrite<std::byte[]>(bytes);
    theirs = from.read_with_holes(all.begin, {spare.get(), bytes});
    for (Piece const& piece : pieces) {
      std::copy_n(&spare[(piece.there.begin - all.begin) * element_bytes()], target(piece).size(),
                  target(piece).data());
    }
  }
  for (Piece const& piece : pieces) holes.add(theirs, piece.there, piece.here - piece.there.begin);
}

void VirtualStorage::sort_unmapped(Stretch unmapped, Holes& holes) const {
  for (std::int64_t frame = unmapped.begin / frame_size_ * frame_size_; frame < unmapped.end; frame += frame_size_) {
    Stretch const within{unmapped.begin - frame, unmapped.end - frame};
    add_within(mapped_, within, frame, holes.lost);
    add_within(gaps_, within, frame, holes.gaps);
  }
}

}  // namespace thresher::io::hdf5
