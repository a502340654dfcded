// This program fills the histograms of docs/examples/adl.toml with ROOT's RDataFrame, in one pass on all cores. Nothing
// in it is left to ROOT's interpreter. It prints ROOT's version, and a sum of the bins, each weighted by its number. To
// build it:
//
//   c++ -O3 -march=native -x c++ adl_rdataframe.C -o adl_rdataframe $(root-config --cflags --libs)

#include <Math/Vector4D.h>
#include <ROOT/RDataFrame.hxx>
#include <RVersion.h>

#include <cmath>
#include <cstdio>

namespace {

using Floats = ROOT::RVecF;
using Vectors = ROOT::RVec<ROOT::Math::PxPyPzEVector>;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Holds an electron or a muon.
struct Lepton {
  double pt, eta, phi, mass;
  int charge;
  bool is_muon;

  ROOT::Math::PxPyPzEVector vector() const {
    return ROOT::Math::PxPyPzEVector(ROOT::Math::PtEtaPhiMVector(pt, eta, phi, mass));
  }
};
using Leptons = ROOT::RVec<Lepton>;

template <bool AreMuons>
Leptons leptons_of(Floats const& pt, Floats const& eta, Floats const& phi, Floats const& mass,
                   ROOT::RVecI const& charge) {
  Leptons all(pt.size());
  for (std::size_t i = 0; i < pt.size(); ++i) all[i] = {pt[i], eta[i], phi[i], mass[i], charge[i], AreMuons};
  return all;
}

bool has_z(Leptons const& muons) {
  for (std::size_t a = 0; a < muons.size(); ++a) {
    for (std::size_t b = a + 1; b < muons.size(); ++b) {
      double const mass = muons[a].charge != muons[b].charge ? (muons[a].vector() + muons[b].vector()).M() : 0;
      if (mass > 60 && mass < 120) return true;
    }
  }
  return false;
}

/// Returns the pt and the largest b-tag of the three jets whose mass is nearest the top quark's.
std::array<double, 2> top_of(Floats const& pt, Floats const& eta, Floats const& phi, Floats const& mass,
                             Floats const& btag) {
  Vectors jets(pt.size());
  for (std::size_t i = 0; i < pt.size(); ++i) jets[i] = ROOT::Math::PtEtaPhiMVector(pt[i], eta[i], phi[i], mass[i]);
  double least = infinity;
  std::array<std::size_t, 3> best{};
  for (std::size_t a = 0; a < jets.size(); ++a) {
    for (std::size_t b = a + 1; b < jets.size(); ++b) {
      auto const pair = jets[a] + jets[b];
      for (std::size_t c = b + 1; c < jets.size(); ++c) {
        if (double const distance = std::abs((pair + jets[c]).M() - 172.5); distance < least) {
          least = distance;
          best = {a, b, c};
        }
      }
    }
  }
  auto const [a, b, c] = best;
  return {(jets[a] + jets[b] + jets[c]).Pt(), std::max({btag[a], btag[b], btag[c]})};
}

double clean_sum(Floats const& pt, Floats const& eta, Floats const& phi, Leptons const& leptons) {
  double sum = 0;
  for (std::size_t j = 0; j < pt.size(); ++j) {
    auto const is_near = [&](Lepton const& own) {
      return own.pt > 10 && ROOT::VecOps::DeltaR<double>(eta[j], own.eta, phi[j], own.phi) < 0.4;
    };
    if (pt[j] > 30 && std::none_of(leptons.begin(), leptons.end(), is_near)) sum += pt[j];
  }
  return sum;
}

/// Returns the transverse mass of MET and the hardest lepton beside the best Z, or -1 if there is no Z.
double third_mass(Leptons const& leptons, float met_pt, float met_phi) {
  Vectors const vectors = ROOT::VecOps::Map(leptons, [](Lepton const& own) { return own.vector(); });
  double least = infinity;
  std::array<std::size_t, 2> z{};
  for (std::size_t a = 0; a < leptons.size(); ++a) {
    for (std::size_t b = a + 1; b < leptons.size(); ++b) {
      if (leptons[a].is_muon != leptons[b].is_muon || leptons[a].charge == leptons[b].charge) continue;
      if (double const distance = std::abs((vectors[a] + vectors[b]).M() - 91.2); distance < least) {
        least = distance;
        z = {a, b};
      }
    }
  }
  Lepton third{-1};
  for (std::size_t l = 0; l < leptons.size(); ++l)
    third = l != z[0] && l != z[1] && leptons[l].pt > third.pt ? leptons[l] : third;
  return least < infinity ? std::sqrt(2 * third.pt * met_pt * (1 - std::cos(third.phi - met_phi))) : -1;
}

}  // namespace

int main(int count, char** words) {
  ROOT::EnableImplicitMT();
  auto const columns = [](std::string const& name, std::string const& last) {
    return ROOT::RDF::ColumnNames_t{name + "_pt", name + "_eta", name + "_phi", name + "_mass", name + "_" + last};
  };
  auto events = ROOT::RDataFrame("Events", std::vector<std::string>(words + 1, words + count))
                    .Define("electrons", leptons_of<false>, columns("Electron", "charge"))
                    .Define("muons", leptons_of<true>, columns("Muon", "charge"))
                    .Define("leptons", [](Leptons const& a, Leptons const& b) { return Concatenate(a, b); },
                            {"electrons", "muons"});
  auto top = events.Filter([](Floats const& pt) { return pt.size() >= 3; }, {"Jet_pt"})
                 .Define("top", top_of, columns("Jet", "btag"));
  ROOT::RDF::TH1DModel const usual("", "", 100, 0, 200);
  std::vector<ROOT::RDF::RResultPtr<TH1D>> histograms{
      events.Histo1D<float>(usual, "MET_pt"),
      events.Histo1D<Floats>(usual, "Jet_pt"),
      events.Define("x", [](Floats const& pt, Floats const& eta) { return pt[abs(eta) < 1]; }, {"Jet_pt", "Jet_eta"})
          .Histo1D<Floats>(usual, "x"),
      events.Filter([](Floats const& pt) { return Sum(pt > 40) >= 2; }, {"Jet_pt"}).Histo1D<float>(usual, "MET_pt"),
      events.Filter(has_z, {"muons"}).Histo1D<float>(usual, "MET_pt"),
      top.Define("x", [](std::array<double, 2> const& own) { return own[0]; }, {"top"}).Histo1D<double>(usual, "x"),
      top.Define("x", [](std::array<double, 2> const& own) { return own[1]; }, {"top"})
          .Histo1D<double>({"", "", 100, 0, 1}, "x"),
      events.Define("x", clean_sum, {"Jet_pt", "Jet_eta", "Jet_phi", "leptons"}).Histo1D<double>(usual, "x"),
      events.Filter([](Leptons const& all) { return all.size() >= 3; }, {"leptons"})
          .Define("x", third_mass, {"leptons", "MET_pt", "MET_phi"})
          .Histo1D<double>(usual, "x")};
  double sum = 0;
  for (auto& histogram : histograms) {
    for (int bin = 1; bin <= 100; ++bin) sum += bin * histogram->GetBinContent(bin);
  }
  std::printf("%s %.17g\n", ROOT_RELEASE, sum);
}
