#include <thresher/core/check.hpp>
#include <thresher/sht/workspace.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thresher::sht {
namespace {

bool are_all_finite(std::span<double const> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// One sky's ET, BE and BT are its TE, EB and TB.
int spectrum_among(int count, Fields fields, int spectrum) {
  return spectrum < count ? spectrum : spectrum - (spectra_of(fields) - rows_of(fields));
}

}  // namespace

std::vector<RowPair> row_pairs(Fields fields) {
  std::vector<RowPair> pairs;
  for (int apart = 0; apart < rows_of(fields); ++apart) {
    for (int row = 0; row + apart < rows_of(fields); ++row) pairs.push_back({row, row + apart});
  }
  for (int i = rows_of(fields); i < spectra_of(fields); ++i) pairs.push_back({pairs[i].second, pairs[i].first});
  return pairs;
}

std::string spectrum_names(Fields fields, int count) {
  char const* const letters = fields == Fields::qu ? "EB" : "TEB";
  auto const pairs = row_pairs(fields);
  std::string names;
  for (int i = 0; i < count; ++i)
    names += message(i == 0 ? "" : " ", letters[pairs.at(i).first], letters[pairs.at(i).second]);
  return names;
}

std::array<Observation, 2> observations_of(std::array<int, 4> masks, std::vector<double> const& beam,
                                           std::vector<double> const& second_beam) {
  if (masks[1] < 0) masks[1] = masks[0];
  if (masks[3] < 0) masks[3] = masks[2] < 0 ? masks[1] : masks[2];
  if (masks[2] < 0) masks[2] = masks[0];
  return {{{{masks[0], masks[1]}, beam}, {{masks[2], masks[3]}, second_beam.empty() ? beam : second_beam}}};
}

void Workspace::check(std::int64_t masks) const {
  bins.check();
  require(iterations >= 0, "sht: iterations is ", iterations);
  require(mask_lmax >= -1 && mask_lmax <= Band::max_degree, "sht: the masks' lmax is ", mask_lmax);
  require(fields != Fields::scalar || !(purifies[0] || purifies[1]), "only polarised maps can be purified");
  for (Observation const& observation : observations) {
    for (int const mask : observation.masks)
      require(mask >= 0 && mask < masks, "sht: the mask ", mask, " is asked for, but there are ", masks);
    auto const size = std::ssize(observation.beam);
    require(size == 0 || size == degrees() || size == rows_of(fields) * degrees(), "a beam has ", size,
            " values, but must have ", degrees(), " for all rows of a sky, or for each");
    require(are_all_finite(observation.beam), "a beam has a value that is NaN or infinite");
  }
  if (blocks.empty()) return;
  auto const mixed = mixed_spectra();
  require(blocks.size() == mixed.size(), "the workspace has ", blocks.size(), " blocks, but needs ", mixed.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::size_t const rows = mixed[i].size() * bins.count();
    require(blocks[i].inverse.size() == rows * rows && blocks[i].windows.size() == rows * mixed[i].size() * degrees(),
            "the workspace's matrices do not fit its bins");
    require(are_all_finite(blocks[i].inverse) && are_all_finite(blocks[i].windows),
            "the workspace's matrices are not finite");
  }
}

std::vector<std::vector<int>> Workspace::mixed_spectra() const {
  auto const pairs = row_pairs(fields);
  // The rows of E and B add up to this.
  int const both = 2 * rows_of(fields) - 3;
  std::vector<std::vector<int>> mixed;
  for (int i = 0; i < std::ssize(pairs); ++i) {
    auto const [first, second] = pairs[i];
    if (spin_of(fields, first) == Spin::zero || spin_of(fields, second) == Spin::zero) {
      mixed.push_back({i});
    } else if (2 * first < both) {
      mixed.push_back(
          {i, static_cast<int>(std::ranges::find(pairs, RowPair{both - first, both - second}) - pairs.begin())});
    }
  }
  return mixed;
}

int Workspace::spectra(bool of_two_skies) const {
  require(of_two_skies || observations[0] == observations[1],
          "the workspace is for two maps with their own masks or beams, but only one was given");
  return of_two_skies ? rows_of(fields) * rows_of(fields) : spectra_of(fields);
}

std::vector<double> Workspace::decouple(std::span<double const> pseudo) const {
  int const count = spectra(std::ssize(pseudo) >= spectra(true) * degrees());
  require(std::ssize(pseudo) == count * degrees(), "there are ", pseudo.size(), " values of pseudo-spectra, but ",
          count, " spectra have ", count * degrees());
  require(are_all_finite(pseudo), "the pseudo-spectra have a value that is NaN or infinite");
  std::size_t const size = bins.count();
  auto const shares = bins.shares();
  auto const mixed = mixed_spectra();
  std::vector<double> bandpowers(spectra(true) * size);
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    std::vector<double> binned(mixed[i].size() * size);
    for (std::size_t member = 0; member < mixed[i].size(); ++member) {
      auto const own = pseudo.subspan(spectrum_among(count, fields, mixed[i][member]) * degrees());
      for (int l = 0; l < degrees(); ++l) {
        if (bins.bin_of[l] >= 0) binned[member * size + bins.bin_of[l]] += shares[l] * own[l];
      }
    }
    for (std::size_t row = 0; row < binned.size(); ++row) {
      bandpowers[mixed[i][row / size] * size + row % size] =
          std::inner_product(binned.begin(), binned.end(), &blocks.at(i).inverse[row * binned.size()], 0.0);
    }
  }
  bandpowers.resize(count * size);
  require(are_all_finite(bandpowers),
          "the bandpowers overflow, as the maps' values are too large or the beam too small");
  return bandpowers;
}

void Workspace::windows(int spectrum, bool of_two_skies, std::span<double> out) const {
  std::size_t const count = spectra(of_two_skies);
  std::size_t const size = bins.count();
  require(out.size() == size * count * degrees(), "sht: the windows need ", size * count * degrees(), " values");
  std::ranges::fill(out, 0);
  auto const mixed = mixed_spectra();
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    std::size_t const member = std::ranges::find(mixed[i], spectrum) - mixed[i].begin();
    for (std::size_t bin = 0; bin < size && member < mixed[i].size(); ++bin) {
      for (std::size_t source = 0; source < mixed[i].size(); ++source) {
        auto const to = out.subspan(
            (bin * count + spectrum_among(static_cast<int>(count), fields, mixed[i][source])) * degrees(), degrees());
        double const* const from =
            &blocks.at(i).windows[((member * size + bin) * mixed[i].size() + source) * degrees()];
        std::ranges::transform(to, std::span(from, to.size()), to.begin(), std::plus{});
      }
    }
  }
}

}  // namespace thresher::sht
