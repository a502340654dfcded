#pragma once

// A Recipe hands an analysis to the kernels. This header needs no Kokkos.

#include <thresher/events/cuts.hpp>
#include <thresher/events/schema.hpp>
#include <thresher/jagged/bins.hpp>

#include <array>
#include <variant>

namespace thresher::detail {
struct Program;
}

namespace thresher::events {

/// Tells an Analyser which kernels to run on each Block, and names what they give.
struct Recipe {
  /// Each part of a block is one flavour of leptons. It has a histogram and a count, and its events and masses are two
  /// outputs.
  struct Dilepton {
    std::vector<LeptonCuts> cuts;
  };

  /// The ADL queries are written in C++, and fill only histograms.
  struct Adl {
    /// This has a bit for each query, from q1 on.
    unsigned queries;
    /// These parts hold the electrons, the muons, the jets, and MET's pt and phi. What no query needs has -1.
    std::array<int, 5> parts;
  };

  /// An analysis file is compiled to a program, which the library interprets.
  using Interpreted = std::shared_ptr<detail::Program const>;

  struct Histogram {
    /// A histogram or an output without a name is not wanted.
    std::string name;
    jagged::HistogramOptions options;
    /// After the nominal layer comes one for each of these.
    std::vector<std::string> variations{};

    int layers() const { return 1 + static_cast<int>(variations.size()); }
    bool has_flows() const { return options.axes.size() > 1; }
    std::string name_of(int layer) const { return layer == 0 ? name : name + "/variations/" + variations[layer - 1]; }
  };

  /// An output has a value for each event or object that was selected.
  struct Output {
    std::string name;
    NumberType type;
    /// Such an output holds the size of each event's list.
    bool has_sizes = false;
  };

  std::variant<Dilepton, Adl, Interpreted> kernels;
  std::vector<Histogram> histograms{};
  std::vector<Output> outputs{};
  /// The kernels' workspace is roughly so many times as large as the block.
  double workspace_share = 1;
};

}  // namespace thresher::events
