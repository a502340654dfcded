// The stages that take clusters are held against plain loops over the definitions.

#include "support/backends.hpp"

#include <thresher/calibration/pixel_spectra.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/photons/interpolator.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

/// Holds random clusters in frames of 7 x 11, on the host and on the device.
template <class T, class Exec>
struct RandomClusters {
  RandomClusters(OnBackend<Exec> const& on, Index count, Index side, T low, T high)
      : size(side),
        x(random_values<std::uint16_t>(count, 0, 10, 1)),
        y(random_values<std::uint16_t>(count, 0, 6, 2)),
        data(random_values<T>(count * side * side, low, high, 3)),
        device_offsets(on.to_device(std::vector<Index>{0, 0, count / 2, count})),
        device_x(on.to_device(x)),
        device_y(on.to_device(y)),
        device_data(on.to_device(data)) {}

  Index count() const { return std::ssize(x); }
  ClusterArrays arrays() const {
    return {as_array(device_offsets),
            as_array(device_x),
            as_array(device_y),
            {device_data.data(), NumberType::of<T>(), {count(), size, size}}};
  }

  /// Rows and columns count from the corner of the 3x3 centre.
  double at(Index i, Index row, Index col) const {
    return data[(i * size + size / 2 - 1 + row) * size + size / 2 - 1 + col];
  }
  double sum(Index i, Index row, Index rows, Index col, Index cols) const {
    double total = 0;
    for (Index k = 0; k < rows * cols; ++k) total += at(i, row + k / cols, col + k % cols);
    return total;
  }
  double whole_sum(Index i) const { return sum(i, 1 - size / 2, size, 1 - size / 2, size); }
  int corner(Index i) const {
    int best = 0;
    for (int c = 1; c < 4; ++c) best = sum(i, c / 2, 2, c % 2, 2) > sum(i, best / 2, 2, best % 2, 2) ? c : best;
    return best;
  }

  /// Returns eta x, eta y and the energy.
  std::array<double, 3> eta(Index i, EtaKind kind) const {
    auto const ratio = [](double a, double b) { return b == 0 ? 0 : a / b; };
    int const r = corner(i) / 2;
    int const c = corner(i) % 2;
    double const energy = uses_block(kind) ? sum(i, r, 2, c, 2) : sum(i, 0, 3, 0, 3);
    if (kind == EtaKind::eta2)
      return {ratio(at(i, 1, c + 1), sum(i, 1, 1, c, 2)), ratio(at(i, r + 1, 1), sum(i, r, 2, 1, 1)), energy};
    if (kind == EtaKind::full_eta2)
      return {ratio(sum(i, r, 2, c + 1, 1), energy), ratio(sum(i, r + 1, 1, c, 2), energy), energy};
    if (kind == EtaKind::eta3)
      return {ratio(sum(i, 0, 3, 2, 1) - sum(i, 0, 3, 0, 1), energy),
              ratio(sum(i, 2, 1, 0, 3) - sum(i, 0, 1, 0, 3), energy), energy};
    return {ratio(at(i, 1, 2) - at(i, 1, 0), sum(i, 1, 1, 0, 3)), ratio(at(i, 2, 1) - at(i, 0, 1), sum(i, 0, 3, 1, 1)),
            energy};
  }

  Index size;
  std::vector<std::uint16_t> x;
  std::vector<std::uint16_t> y;
  std::vector<T> data;
  Vector<Index, Exec> device_offsets;
  Vector<std::uint16_t, Exec> device_x;
  Vector<std::uint16_t, Exec> device_y;
  Vector<T, Exec> device_data;
};

/// Returns -1 outside the edges.
Index plain_bin(std::vector<double> const& edges, double value) {
  Index const bin = std::ranges::upper_bound(edges, value) - edges.begin() - 1;
  return bin + 1 == std::ssize(edges) ? -1 : bin;
}

constexpr std::array all_eta_kinds{EtaKind::eta2, EtaKind::full_eta2, EtaKind::eta3, EtaKind::cross_eta3};

THRESHER_SUITE(PhotonStages);

TYPED_TEST(PhotonStages, EtaFollowsItsDefinitionThroughTiesAndZeroSums) {
  for (Index const size : {3, 4, 9}) {
    RandomClusters<std::int16_t, TypeParam> const clusters(*this, 1500, size, -2, 3);
    auto const reals = [&] { return allocate<double>(this->exec(), "test::eta", 1500); };
    Etas<TypeParam> const out{reals(), reals(), allocate<std::int32_t>(this->exec(), "test::eta", 1500), reals()};
    for (EtaKind const kind : all_eta_kinds) {
      compute_eta(this->exec(), clusters.arrays().data, out, kind);
      std::array const found{this->to_host(out.x), this->to_host(out.y), this->to_host(out.energy)};
      auto const corners = this->to_host(out.corner);
      for (Index i = 0; i < 1500; ++i) {
        ASSERT_EQ((std::array{found[0][i], found[1][i], found[2][i]}), clusters.eta(i, kind));
        ASSERT_EQ(corners[i], uses_block(kind) ? clusters.corner(i) : 0);
      }
    }
  }
}

TYPED_TEST(PhotonStages, TheSelectorKeepsWhatPassesEveryCut) {
  for (Index const count : {0, 1, 1025, 5000}) {
    RandomClusters<std::int32_t, TypeParam> const all(*this, count, 5, -20, 40);
    Selection const cuts{
        std::pair(200.0, 330.0), std::array<Index, 4>{1, 10, 2, 7}, random_values(77, 0.0, 9.0), 11, 2, 2};
    std::vector<std::int32_t> expected;
    std::vector<std::uint16_t> columns;
    std::vector<Index> offsets(4);
    for (Index i = 0; i < count; ++i) {
      double const noise = 2 * cuts.noise[all.y[i] * 11 + all.x[i]];
      int const c = all.corner(i);
      if (all.whole_sum(i) < 200 || all.whole_sum(i) >= 330 || all.x[i] < 1 || all.x[i] > 9 || all.y[i] < 2) continue;
      if (all.at(i, 1, 1) <= noise || all.sum(i, c / 2, 2, c % 2, 2) <= 2 * noise || all.whole_sum(i) <= 3 * noise)
        continue;
      for (int k = 0; k < 4; ++k)
        expected.push_back(static_cast<std::int32_t>(all.at(i, c / 2 + k / 2, c % 2 + k % 2)));
      columns.push_back(all.x[i]);
      offsets[2] += i < count / 2 ? 1 : 0;
      ++offsets[3];
    }
    ClusterSelector<TypeParam> selector(this->exec(), cuts);
    ASSERT_EQ(selector.mark(all.arrays()), (Array::Shape{offsets[3], 2, 2}));
    RandomClusters<std::int32_t, TypeParam> const kept(*this, offsets[3], 2, 0, 0);
    selector.copy_to(kept.arrays());
    EXPECT_EQ(this->to_host(kept.device_data), expected);
    EXPECT_EQ(this->to_host(kept.device_x), columns);
    EXPECT_EQ(this->to_host(kept.device_offsets), offsets);
    EXPECT_EQ(offsets[3] > 100, count > 1);
  }
}

TYPED_TEST(PhotonStages, EveryPhotonIsPlacedByTheFlatFieldOrCountedOutside) {
  Index const count = 3000;
  RandomClusters<std::int32_t, TypeParam> const clusters(*this, count, 3, -8, 30);
  for (EtaKind const kind : all_eta_kinds) {
    FlatField flat{.kind = kind, .bins = 12, .windows{40, 80, 130}};
    EtaHistogram<TypeParam> histogram(this->exec(), flat);
    histogram.add(clusters.arrays().data);
    Interpolator<TypeParam> interpolator(this->exec(), {histogram.flat_field(), true, 7, 11, 3, {60, infinity}});
    auto const reals = [&] { return allocate<double>(this->exec(), "test::photons", count); };
    Photons<TypeParam> const out{reals(), reals(), reals()};
    interpolator.add(clusters.arrays(), out);
    auto const xs = this->to_host(out.x);
    auto const table = histogram.flat_field().positions(true);

    auto const edges = jagged::Bins::equal(flat.bins, flat.low, flat.high).edges();
    auto const below = [&](double eta) {
      return std::max<Index>(std::ranges::lower_bound(edges, eta) - edges.begin() - 1, 0);
    };
    flat.counts.resize(flat.size());
    SubpixelImage image{std::vector<Index>(21 * 33)};
    for (Index i = 0; i < count; ++i) {
      auto const [ex, ey, energy] = clusters.eta(i, kind);
      Index const window = plain_bin(flat.windows, energy);
      bool const is_outside = std::min({plain_bin(edges, ex), plain_bin(edges, ey), window}) < 0;
      ASSERT_EQ(std::isnan(xs[i]), is_outside);
      image.outside_flat += is_outside ? 1 : 0;
      if (is_outside) continue;
      ++flat.counts[(plain_bin(edges, ex) * 12 + plain_bin(edges, ey)) * 2 + window];
      Index const bin = (below(ex) * 12 + below(ey)) * 2 + window;
      double const x = clusters.x[i] + table[2 * bin] + (uses_block(kind) ? (clusters.corner(i) & 1) - 0.5 : 0);
      double const y = clusters.y[i] + table[2 * bin + 1] + (uses_block(kind) ? (clusters.corner(i) >> 1) - 0.5 : 0);
      ASSERT_EQ(xs[i], x);
      bool const is_inside = energy >= 60 && x >= 0 && x < 11 && y >= 0 && y < 7;
      ++(is_inside ? image.counts[static_cast<Index>(3 * y) * 33 + static_cast<Index>(3 * x)] : image.outside_image);
    }
    EXPECT_EQ(histogram.flat_field().counts, flat.counts);
    EXPECT_EQ(histogram.outside(), image.outside_flat);
    SubpixelImage const found = interpolator.image();
    EXPECT_EQ(std::tie(found.counts, found.outside_flat, found.outside_image),
              std::tie(image.counts, image.outside_flat, image.outside_image));
    EXPECT_GT(std::min(image.outside_flat, image.outside_image), 0);
  }
}

TYPED_TEST(PhotonStages, SpectraCountSumsAtTheirCentresAndSamplesAtTheirPixels) {
  RandomClusters<std::int32_t, TypeParam> const clusters(*this, 5000, 5, 0, 20);
  auto const samples = random_values(77 * 40, 150.0F, 350.0F);
  auto const edges = jagged::Bins::equal(10, 200, 300).edges();
  std::vector<std::uint32_t> expected(77 * 10);
  auto const count = [&](Index pixel, double value) {
    if (Index const bin = plain_bin(edges, value); bin >= 0) ++expected[pixel * 10 + bin];
  };
  for (Index i = 0; i < 5000; ++i) count(clusters.y[i] * 11 + clusters.x[i], clusters.whole_sum(i));
  for (Index i = 0; i < std::ssize(samples); ++i) count(i % 77, samples[i]);

  PixelSpectra<TypeParam> spectra(this->exec(), {7, 11, 10, 200, 300, 8});
  spectra.add_clusters(clusters.arrays());
  auto const frames = this->to_device(samples);
  spectra.add_samples({frames.data(), NumberType::of<float>(), {40, 7, 11}});
  EXPECT_EQ(this->to_host(spectra.counts()), expected);
}

TYPED_TEST(PhotonStages, AMapThatDoesNotCoverTheClustersIsRefused) {
  RandomClusters<std::int32_t, TypeParam> const clusters(*this, 5000, 3, 0, 20);
  for (auto const& [rows, cols] : {std::pair(6, 11), std::pair(7, 10), std::pair(11, 7)}) {
    PixelSpectra<TypeParam> spectra(this->exec(), {rows, cols, 10, 0, 200, 8});
    EXPECT_THROW(spectra.add_clusters(clusters.arrays()), std::invalid_argument);
    EXPECT_EQ(std::ranges::max(this->to_host(spectra.counts())), 0U);
    ClusterSelector<TypeParam> selector(this->exec(),
                                        {.noise = std::vector(Index{rows} * cols, 1.0), .noise_cols = cols});
    EXPECT_THROW(selector.mark(clusters.arrays()), std::invalid_argument);
  }
}

TYPED_TEST(PhotonStages, GainsComeBackThroughSharedChargeAndAnEmptyPixelIsMasked) {
  Index const count = 30000;
  RandomClusters<float, TypeParam> clusters(*this, count, 3, -20, 20);
  auto const gains = random_values(77, 90.0, 110.0);
  for (Index i = 0; i < count; ++i) {
    clusters.x[i] = std::min<std::uint16_t>(clusters.x[i], 9);
    for (Index k = 0; k < 9; ++k) {
      Index const row = clusters.y[i] + k / 3 - 1;
      Index const col = clusters.x[i] + k % 3 - 1;
      bool const is_inside = k != 4 && row >= 0 && row < 7 && col >= 0 && col < 10;
      // Each neighbour gets 0.5 keV of the 10, and the centre the rest.
      clusters.data[9 * i + (is_inside ? k : 4)] += static_cast<float>(
          (k == 4 ? 6 : 0.5) * gains[is_inside ? row * 11 + col : clusters.y[i] * 11 + clusters.x[i]]);
    }
  }
  clusters.device_x = this->to_device(clusters.x);
  clusters.device_data = this->to_device(clusters.data);
  PixelSpectra<TypeParam> spectra(this->exec(), {7, 11, 100, 500, 1500, 10});
  spectra.add_clusters(clusters.arrays());
  Calibration const found = spectra.calibrate();
  double squares = 0;
  for (Index p = 0; p < 77; ++p) {
    ASSERT_EQ(found.mask[p], p % 11 == 10 ? 1 : 0);
    ASSERT_EQ(std::isnan(found.gain[p]), p % 11 == 10);
    if (found.mask[p] == 0) squares += std::pow(found.gain[p] / gains[p] - 1, 2);
  }
  EXPECT_LT(std::sqrt(squares / 70), 0.005);
}

TYPED_TEST(PhotonStages, WrongArgumentsAreNamed) {
  RandomClusters<double, TypeParam> const small(*this, 3, 2, 0, 1);
  EtaHistogram<TypeParam> histogram(this->exec(), {.kind = EtaKind::eta3});
  EXPECT_TRUE(throws([&] { histogram.add(small.arrays().data); }, {"eta3", "2x2"}));
  EXPECT_TRUE(throws([&] { Interpolator<TypeParam>(this->exec(), {histogram.flat_field()}); }, {"is empty"}));
  EXPECT_TRUE(throws([&] { EtaHistogram<TypeParam>(this->exec(), {.windows{2, 1}}); }, {"must rise"}));
  EXPECT_TRUE(throws([&] { compute_eta(this->exec(), small.arrays().data, Etas<TypeParam>{}); }, {"3 clusters"}));
  EXPECT_TRUE(throws([&] { ClusterSelector<TypeParam>(this->exec(), {.reduce = 3}).mark(small.arrays()); }, {"2x2"}));
}

}  // namespace
}  // namespace thresher::tests
