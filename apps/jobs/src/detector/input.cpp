#include "detector/input.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

using io::frames::ClusterSource;

/// Returns the clusters in a piece of about 2 MiB.
std::int64_t usual_piece(io::frames::PayloadLayout const& layout) { return (2 << 20) / (layout.bytes() + 4); }

Array sizes_of(engine::ClusterFeed::Piece const& piece) {
  std::vector<std::int64_t> sizes(piece.offsets.size() - 1);
  for (std::size_t f = 0; f < sizes.size(); ++f) sizes[f] = piece.offsets[f + 1] - piece.offsets[f];
  return Array::owning(std::move(sizes));
}

/// Does what the engine would do for a feed without stages, and spares the clusters the way to the device and back.
void pass_on_host(engine::ClusterFeed const& feed, Emit const& take) {
  std::vector<std::uint16_t> x;
  std::vector<std::uint16_t> y;
  std::vector<std::byte> data;
  while (auto piece = feed.next()) {
    x.resize(piece->offsets.back());
    y.resize(x.size());
    data.resize(x.size() * feed.size * feed.size * feed.type.bytes);
    piece->read(x, y, data);
    piece->result.columns.insert({{"sizes", sizes_of(*piece)},
                                  {"x", Array::borrowing(x)},
                                  {"y", Array::borrowing(y)},
                                  {"data", Array::borrowing(feed.type, data, {feed.size, feed.size})}});
    take(piece->result);
    feed.progress(std::ssize(x));
  }
}

/// Reads all clusters of `source` into their `room`, with a few pieces for each thread at a time.
void read_in_place(ClusterSource const& source, engine::ClusterFeed const& feed, engine::Room const& room,
                   Emit const& take) {
  auto const centres = [&](char const* name) {
    return static_cast<std::uint16_t*>(room(name, NumberType::of<std::uint16_t>(), {source.clusters}).data);
  };
  std::uint16_t* const x = centres("x");
  std::uint16_t* const y = centres("y");
  auto* const data = static_cast<std::byte*>(room("data", feed.type, {source.clusters, feed.size, feed.size}).data);
  std::int64_t const bytes = source.layout.bytes();
  int const threads = feed.readers > 0 ? feed.readers : std::min(engine::available_cores(), 16);
  std::int64_t end = 0;
  for (auto piece = feed.next(); piece;) {
    std::vector<engine::ClusterFeed::Piece> pieces;
    std::vector<std::int64_t> starts{end};
    for (; piece && std::ssize(pieces) / 8 < threads; piece = feed.next()) {
      starts.push_back(end += piece->offsets.back());
      pieces.push_back(std::move(*piece));
    }
    if (piece ? end > source.clusters : end != source.clusters)
      throw io::Error(source.where, "has changed while it was read");
    io::in_pieces(std::ssize(pieces), 1, threads, [&](std::int64_t i, std::int64_t /*one*/) {
      std::int64_t const first = starts[i];
      std::int64_t const last = starts[i + 1];
      pieces[i].read({x + first, x + last}, {y + first, y + last}, {data + first * bytes, data + last * bytes});
    });
    for (auto& own : pieces) {
      own.result.columns["sizes"] = sizes_of(own);
      take(own.result);
    }
    feed.progress(end - starts.front());
  }
}

/// Returns the last of those coordinates, plus 1.
std::int64_t extent_of(std::span<std::uint16_t const> places) {
  return places.empty() ? 0 : std::ranges::max(places) + 1;
}

}  // namespace

bool reads_frames(DetectorOptions const& options) {
  ClustersOptions const& common = options.common;
  return !common.dark.empty() || !common.pedestal.empty() || !common.maps.gain_stages.empty();
}

void check_frame_input(DetectorOptions const& options) {
  check_frame_usage(options.common);
  require(reads_frames(options), "give either ", io::option_name("dark"), " or ", io::option_name("pedestal"));
}

void check_cluster_input(DetectorOptions const& options) {
  ClustersOptions const& common = options.common;
  check_frame_usage(common);
  options.selection.check();
  if (reads_frames(options)) {
    require(!options.shape, io::option_name("shape"), " is for .clust files; frames have their own");
    require(options.layout.size >= 3 && options.layout.size <= 9 && options.layout.type.bytes <= 4,
            "clusters that are found have a size of 3 to 9, and are int32, int16 or float32");
    return;
  }
  require(!io::frames::FrameStream::is_address(common.inputs.front()), "a stream brings frames, which need ",
          io::option_name("dark"));
  for (char const* const name : {"sigma", "pedestal_frames", "pedestal_interval", "fixed_noise", "state", "mask",
                                 "gain", "pixel_map", "common_mode", "roi", "first_frame", "max_frames", "max_darks",
                                 "keep_incomplete", "batch_frames", "live", "samples"}) {
    require(!common.given.contains(name), io::option_name(name), " is for frames, which need ",
            io::option_name("dark"));
  }
}

DetectorInput::DetectorInput(DetectorOptions const& given, Need need, Callbacks const& callbacks)
    : options(given.common), layout(given.layout), selection(given.selection) {
  need == Need::frames || reads_frames(given) ? open_frames(given, need, callbacks) : open_clusters(given);
  if (!given.noise.empty()) read_noise(given.noise);
  if (need != Need::clusters && region.rows() == 0) measure_region(callbacks);
}

void DetectorInput::open_frames(DetectorOptions const& given, Need need, Callbacks const& callbacks) {
  if (options.given.contains("size")) options.finder.size = static_cast<int>(given.layout.size);
  options = completed(options);
  // Whole keV would be too coarse.
  if (!options.given.contains("payload") && (options.maps.has_gain() || need == Need::precise_clusters))
    layout.type = NumberType::of<float>();
  options.payload = layout.type;
  layout.size = options.finder.size;
  ClusterSetup const& opened = setup.emplace(options, callbacks);
  region = opened.roi;
  files = opened.files;
}

void DetectorInput::open_clusters(DetectorOptions const& given) {
  for (std::string const& input : options.inputs)
    std::ranges::copy(ClusterSource::acquisitions(io::InputName::parse(input)), std::back_inserter(stored_));
  region = given.shape.value_or(region);
  for (io::InputName const& name : stored_) {
    auto const source = ClusterSource::open(name, given.layout);
    bool const is_first = &name == &stored_.front();
    if (is_first && !options.given.contains("size")) layout.size = source->layout.size;
    if (is_first && !options.given.contains("payload")) layout.type = source->layout.type;
    if (source->layout != layout)
      throw io::Error(source->where, fmt::format("holds {}, and not {}", source->layout.describe(), layout.describe()));
    if (region.rows() == 0) region = source->region;
    if (source->region.rows() > 0 && source->region != region)
      throw io::Error(source->where, "is from frames of another shape, or from another region of them");
    stored_clusters_ += source->clusters;
    files.insert(files.end(), source->files.begin(), source->files.end());
  }
  // A .clust file counts from the corner of the whole frame.
  if (region.x0 + region.y0 > 0 && std::ranges::any_of(stored_, ClusterSource::is_clust, &io::InputName::file))
    throw io::Error(options.inputs.front(), "clusters of a region cannot be joined with those of a .clust file");
}

void DetectorInput::read_noise(std::string const& name) {
  io::SmallArray map = io::SmallArray::read(io::InputName::parse(name), "noise");
  if (map.shape.size() != 2 || map.values.empty() ||
      (region.rows() > 0 && map.shape != std::vector{region.rows(), region.cols()}))
    throw io::Error(map.where, "must have the rows and columns of the frames, to be their noise");
  region = {region.x0, region.x0 + map.shape[1], region.y0, region.y0 + map.shape[0]};
  selection.noise = std::move(map.values);
  selection.noise_cols = map.shape[1];
  files.push_back(io::InputName::parse(name).file);
}

void DetectorInput::measure_region(Callbacks const& callbacks) {
  region = {0, 1, 0, 1};
  std::vector<std::uint16_t> x;
  std::vector<std::uint16_t> y;
  std::vector<std::byte> data;
  for (io::InputName const& name : stored_) {
    auto const source = ClusterSource::open(name, layout);
    for (ClusterSource::Piece piece; piece.end_frame() < source->frames;) {
      callbacks.report(0, 1);
      piece = source->after(piece, usual_piece(layout));
      x.resize(piece.offsets.back());
      y.resize(x.size());
      data.resize(x.size() * layout.bytes());
      source->read(piece, x, y, data);
      region = {0, std::max(region.x1, extent_of(x)), 0, std::max(region.y1, extent_of(y))};
    }
  }
  notices_.push_back(fmt::format("the clusters span {} rows and {} columns; {} names the frames' own, and saves a pass",
                                 region.rows(), region.cols(), io::option_name("shape")));
}

std::vector<double> DetectorInput::stored_map(std::string const& path) const {
  return stored_.empty() ? std::vector<double>() : ClusterSource::open(stored_.front(), layout)->stored_map(path);
}

std::optional<std::vector<double>> DetectorInput::applied_gain() const {
  auto const either = [&](std::vector<double> gain, std::vector<double> const& stages) {
    if (gain.empty()) gain = stages;
    gain.resize(std::min(std::ssize(gain), region.rows() * region.cols()));
    return gain;
  };
  if (setup) return either(setup->finder.gain, setup->finder.gain_stages.gain);
  auto const is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  std::optional<std::vector<double>> common;
  for (io::InputName const& name : stored_) {
    std::vector<double> own;
    if (!ClusterSource::is_clust(name.file)) {
      auto const source = ClusterSource::open(name, layout);
      own = either(source->stored_map("maps/gain"), source->stored_map("maps/gain_stages/gain"));
    }
    bool const is_mixed = !own.empty() && std::ranges::all_of(own, [](double gain) { return std::isnan(gain); });
    if (is_mixed || (common && !std::ranges::equal(*common, own, is_same))) return std::nullopt;
    common = std::move(own);
  }
  return common;
}

DetectorPass::DetectorPass(DetectorInput const& input, Pass const& pass, Emit const& emit, int rounds)
    : input_(input), pass_(pass), to_read_(std::max<std::int64_t>(rounds * input.stored_clusters_, 1)) {
  emit({.totals{.notices = input.notices_}});
  if (input.setup)
    search_.emplace(input.options, *input.setup, Range{0, std::ssize(input.options.inputs)}, pass, emit, rounds);
}

std::shared_ptr<engine::Stage> DetectorPass::make(engine::StageRecipe const& recipe) const {
  return engine::get(pass_.backend).frames().make_stage({pass_.backend}, recipe);
}

Totals DetectorPass::read(Route route, Emit const& take) {
  Selection const& selection = input_.selection;
  auto const selector = selection.has_cuts() || selection.reduce > 0 ? make(selection) : nullptr;
  if (selector) route.stages.insert(route.stages.begin(), selector.get());
  Totals all;
  for (std::size_t i = 0; search_ && i < input_.options.inputs.size(); ++i) all.add(search_->search(i, route, take));
  for (io::InputName const& name : input_.stored_) all.add(read_stored(name, route, take));

  Totals totals{.sums{{"frames_searched", {all.count("searched")}}}, .notices = all.notices};
  if (search_) {
    totals.sums["frames_unwritten"] = {all.count("unwritten") + all.count("zero")};
    totals.sums["frames_incomplete"] = {all.count("incomplete")};
  }
  if (all.sums.contains("missed")) totals.sums["frames_missed"] = {all.count("missed")};
  if (route.finds_clusters) totals.sums["clusters"] = {all.count("clusters")};
  if (selector) totals.add(result_of(*selector).totals);
  return totals;
}

void DetectorPass::glance(Emit const& take) {
  constexpr std::int64_t pixels = 1 << 24;
  Route const route{.most_frames =
                        std::clamp<std::int64_t>(pixels / (input_.region.rows() * input_.region.cols()), 32, 4096)};
  search_ ? search_->search(0, route, take) : read_stored(input_.stored_.front(), route, take);
}

Totals DetectorPass::read_stored(io::InputName const& name, Route const& route, Emit const& take) {
  auto const source = ClusterSource::open(name, input_.layout);
  auto const read = [&](ClusterSource::Piece const& piece, auto x, auto y, auto data) {
    source->read(piece, x, y, data);
    io::frames::Rectangle const& region = input_.region;
    if (region.rows() == 0 || (extent_of(x) <= region.cols() && extent_of(y) <= region.rows())) return;
    throw io::Error(source->where, fmt::format("has clusters up to row {} and column {}, outside frames of {} x {}",
                                               extent_of(y) - 1, extent_of(x) - 1, region.rows(), region.cols()));
  };
  std::optional<ClusterSource::Piece> last;
  // Even a file without frames gives one piece, so that the output has its columns.
  auto const next = [&]() -> std::optional<engine::ClusterFeed::Piece> {
    if (last &&
        (last->end_frame() == source->frames || (route.most_frames < ClustersOptions::all && last->offsets.back() > 0)))
      return std::nullopt;
    auto const piece =
        source->after(last.value_or(ClusterSource::Piece{}), pass_.batch_size(usual_piece(source->layout)));
    last = piece;
    return engine::ClusterFeed::Piece{piece.offsets,
                                      [&, piece](auto x, auto y, auto data) { read(piece, x, y, data); },
                                      {{{"frame_number", Array::owning(piece.numbers)}}}};
  };
  auto const progress = [&](std::int64_t count) {
    pass_.progress(done_ = std::min(done_ + count, to_read_), to_read_);
  };
  engine::ClusterFeed const feed{source->layout.type,    source->layout.size, next, route.stages, progress,
                                 input_.options.readers, pass_.timings};
  if (route.stages.empty()) {
    route.room ? read_in_place(*source, feed, route.room, take) : pass_on_host(feed, take);
  } else {
    engine::get(pass_.backend).frames().pass_clusters({pass_.backend}, feed, take);
  }
  return {.sums{{"searched", {source->frames}}, {"clusters", {source->clusters}}}};
}

}  // namespace thresher::jobs
