#include <thresher/core/philox.hpp>
#include <thresher/simulate/event_generator.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace thresher::jobs {
namespace {

using std::numbers::pi;

/// Draws one event's random numbers for one purpose.
class Draws {
 public:
  Draws(std::uint64_t seed, std::int64_t event, std::uint64_t purpose)
      : seed_(seed), event_(event), counter_(purpose << 32) {}

  double unit() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return unit_double(bits_.words[2], bits_.words[3]);
    bits_ = philox(seed_, event_, counter_++);
    return unit_double(bits_.words[0], bits_.words[1]);
  }

  double uniform(double low, double high) { return low + (high - low) * unit(); }
  double exponential(double mean) { return -mean * std::log1p(-unit()); }
  int charge() { return unit() < 0.5 ? -1 : 1; }

 private:
  std::uint64_t seed_;
  std::uint64_t event_;
  std::uint64_t counter_;
  RandomBits bits_{};
  bool has_spare_ = false;
};

/// Says whether an event has a Z of one flavour, and how many other leptons of it.
struct Content {
  bool z;
  int others;
};

Content content_of(EventGenerator const& generator, std::size_t flavour, std::int64_t event) {
  Draws draws(generator.seed, event, 0);
  PerFlavour<double> const size{draws.unit(), draws.unit()};
  if (generator.model == EventModel::benchmark) return {false, 1 + static_cast<int>(20 * size[flavour])};
  // A geometric number of soft leptons, with mean 2/3.
  return {static_cast<std::size_t>(draws.unit() / 0.3) == flavour,
          static_cast<int>(std::log1p(-size[flavour]) / std::log(0.4))};
}

void add(GeneratedLeptons& out, double pt, double eta, double phi, int charge) {
  out.pt.push_back(pt);
  out.eta.push_back(eta);
  out.phi.push_back(phi);
  out.charge.push_back(charge);
}

/// Adds an isotropic decay, boosted by the Z's transverse momentum and then by its rapidity.
void add_z_decay(Draws& draws, GeneratedLeptons& out) {
  constexpr double z_mass = 91.1876;
  constexpr double z_width = 2.4952;
  double const mass = z_mass + z_width / 2 * std::tan(draws.uniform(-1.55, 1.55));  // Breit-Wigner, 31 to 151 GeV
  double const boost = draws.exponential(12) / mass;
  double const direction = draws.uniform(-pi, pi);
  double const rapidity = draws.uniform(-2, 2);
  double const cos_theta = draws.uniform(-1, 1);
  double const azimuth = draws.uniform(-pi, pi);
  int const charge = draws.charge();
  double const transverse = mass / 2 * std::sqrt(1 - cos_theta * cos_theta);
  for (int const side : {1, -1}) {
    double const px = std::hypot(1, boost) * side * transverse * std::cos(azimuth) + boost * mass / 2;
    double const py = side * transverse * std::sin(azimuth);
    double const pt = std::hypot(px, py);
    add(out, pt, rapidity + std::asinh(side * mass / 2 * cos_theta / pt),
        std::remainder(std::atan2(py, px) + direction, 2 * pi), side * charge);
  }
}

}  // namespace

int EventGenerator::count(std::size_t flavour, std::int64_t event) const {
  Content const content = content_of(*this, flavour, event);
  return (content.z ? 2 : 0) + content.others;
}

GeneratedLeptons EventGenerator::generate(std::size_t flavour, std::int64_t begin, std::int64_t end) const {
  GeneratedLeptons out;
  for (std::int64_t event = begin; event < end; ++event) {
    Content const content = content_of(*this, flavour, event);
    out.counts.push_back((content.z ? 2 : 0) + content.others);
    Draws draws(seed, event, 1 + flavour);
    if (content.z) add_z_decay(draws, out);
    for (int i = 0; i < content.others; ++i) {
      bool const flat = model == EventModel::benchmark;
      double const pt = flat ? draws.uniform(10, 100) : 5 + draws.exponential(12);
      double const eta = draws.uniform(-3, 3);
      double const phi = flat ? draws.uniform(0, 2 * pi) : draws.uniform(-pi, pi);
      add(out, pt, eta, phi, draws.charge());
    }
  }
  return out;
}

}  // namespace thresher::jobs
