#include "hdf5/layouts.hpp"
#include "hdf5/virtual_mappings.hpp"

#include <fmt/format.h>

#include <list>
#include <mutex>
#include <set>

namespace thresher::io::hdf5 {
namespace {

constexpr int max_depth = 8;
constexpr std::size_t max_open = 32;
/// Pieces of a source are read together if fewer elements than this lie between them, and they span less than that.
constexpr std::int64_t max_skipped = 8192;
constexpr std::int64_t max_together = 1 << 22;
/// The system takes longer to put a piece of fewer bytes in its place than a second copy does.
constexpr std::int64_t least_scattered = 256;

/// Reads a virtual dataset from its sources' own storage, with few of them open at a time. HDF5 would keep them all
/// open, and give the fill value for any that it could not open or that was never written.
class VirtualStorage : public Storage {
 public:
  VirtualStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties,
                 Mappings mappings, int depth)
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

  std::string describe() const override { return fmt::format("virtual, from {} sources", mappings_.all.size()); }
  std::vector<std::filesystem::path> files() const override { return files_; }
  std::vector<Module> modules() const override { return modules_; }
  Stretches gaps() const override { return gaps_; }
  bool has_gaps_in_sources() const override { return has_gaps_in_sources_; }

  bool pack(Stretch elements, std::int64_t frame, BlockPacker& packer) const override {
    for (std::int64_t first = elements.begin; first < elements.end; first += frame) {
      // A later mapping wins, so the last that touches the frame must have all of it, in one run of its source.
      auto const all = mappings_in({first, first + frame});
      auto const last = std::ranges::find_if(all.rbegin(), all.rend(), [&](std::size_t m) {
        Selection const& here = mappings_.all[m].here;
        return here.count_before(first) < here.count_before(first + frame);
      });
      if (last == all.rend()) return false;
      Mapping const& mapping = mappings_.all[*last];
      std::int64_t const k = mapping.here.count_before(first);
      if (mapping.here.count_before(first + frame) != k + frame || k + frame > mapping.count) return false;
      Stretch const there = mapping.there.run_at(k);
      if (there.size() < frame || !source(mapping.source)->pack({there.begin, there.begin + frame}, frame, packer))
        return false;
    }
    return true;
  }

 private:
  /// Holds the positions between a mapping's first element and its last.
  struct Reach {
    Stretch own;
    std::size_t mapping;
    std::int64_t furthest_end;  // of this and all that begin before it
  };

  /// Describes elements that follow each other both here and in a source.
  struct Piece {
    Stretch there;
    std::int64_t here;
  };

  void find_modules() {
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

  std::shared_ptr<Storage const> source(std::size_t index) const {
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

  std::vector<std::size_t> mappings_in(Stretch wanted) const {
    std::vector<std::size_t> found;
    for (auto reach = std::ranges::upper_bound(reaches_, wanted.begin, {}, &Reach::furthest_end);
         reach != reaches_.end() && reach->own.begin < wanted.end; ++reach) {
      if (reach->own.end > wanted.begin) found.push_back(reach->mapping);
    }
    std::ranges::sort(found);
    return found;
  }

  void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const override {
    Stretch const wanted{first, first + std::ssize(out) / element_bytes()};
    Stretches covered;
    std::vector<Piece> pieces;
    for (std::size_t const m : mappings_in(wanted)) {
      Mapping const& mapping = mappings_.all[m];
      std::int64_t const end = std::min(mapping.here.count_before(wanted.end), mapping.count);
      std::int64_t k = mapping.here.count_before(wanted.begin);
      if (k >= end) continue;
      auto const from = source(mapping.source);
      Stretch run;  // what is left of one in the source
      for (pieces.clear(); k < end; k += pieces.back().there.size()) {
        Stretch const here = mapping.here.run_at(k);
        if (run.size() == 0) run = mapping.there.run_at(k);
        Stretch const there{run.begin, run.begin + std::min({here.size(), run.size(), end - k})};
        run.begin = there.end;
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

    std::ranges::stable_sort(covered);  // Merging suits rows that come in a few sorted runs.
    for (Stretch const& unmapped : complement(merged(std::move(covered)), wanted)) {
      if (unwritten() == Unwritten::refuse && has_fill_value_) return read_with_library(first, out);
      fill_unwritten(bytes_of(out, {unmapped.begin - first, unmapped.end - first}, element_bytes()),
                     [&] { return fmt::format("some of values {} to {} have no source", first, wanted.end - 1); });
      sort_unmapped(unmapped, holes);
    }
  }

  /// Says whether they are long, and follow each other in the source, as the rows of a module do.
  bool are_worth_scattering(std::span<Piece const> pieces) const {
    auto const are_apart = [](Piece const& a, Piece const& b) { return a.there.end != b.there.begin; };
    return std::ranges::adjacent_find(pieces, are_apart) == pieces.end() &&
           (pieces.back().there.end - pieces.front().there.begin) * element_bytes() >=
               least_scattered * std::ssize(pieces);
  }

  /// `out` starts at element `first`, and the pieces lie close together in the source.
  void copy(Storage const& from, std::span<Piece const> pieces, std::int64_t first, std::span<std::byte> out,
            Holes& holes) const {
    std::int64_t const grain = from.grain();
    Stretch const all{pieces.front().there.begin / grain * grain,
                      (pieces.back().there.end + grain - 1) / grain * grain};
    auto const target = [&](Piece const& piece) {
      return out.subspan((piece.here - first) * element_bytes(), piece.there.size() * element_bytes());
    };
    if (pieces.front().there != all && are_worth_scattering(pieces)) {
      std::vector<std::span<std::byte>> targets(pieces.size());
      std::ranges::transform(pieces, targets.begin(), target);
      if (from.scatter(pieces.front().there.begin, targets)) return;
    }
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

  void sort_unmapped(Stretch unmapped, Holes& holes) const {
    for (std::int64_t frame = unmapped.begin / frame_size_ * frame_size_; frame < unmapped.end; frame += frame_size_) {
      Stretch const within{unmapped.begin - frame, unmapped.end - frame};
      add_within(mapped_, within, frame, holes.lost);
      add_within(gaps_, within, frame, holes.gaps);
    }
  }

  Mappings mappings_;
  std::vector<Reach> reaches_;  // by their beginnings
  std::vector<std::filesystem::path> files_;
  std::vector<Module> modules_;
  std::int64_t frame_size_ = 1;
  Stretches mapped_;  // the places in a frame that any module covers
  Stretches gaps_;    // and the others
  int depth_;
  bool has_fill_value_;
  bool has_gaps_in_sources_ = false;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::size_t, std::shared_ptr<Storage const>>> open_;  // the latest first
};

}  // namespace

std::unique_ptr<Storage> open_virtual(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                      hid_t creation, int depth) {
  return std::make_unique<VirtualStorage>(dataset, delivery, unwritten, creation, Mappings(dataset, creation), depth);
}

}  // namespace thresher::io::hdf5
