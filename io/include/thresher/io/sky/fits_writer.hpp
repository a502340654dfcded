#pragma once

#include <thresher/io/fits/file.hpp>

#include <utility>

namespace thresher::io::sky {

/// Writes maps, a_lm or spectra as HEALPix's tables, which healpy reads.
class FitsWriter {
 public:
  using Keys = std::vector<std::pair<char const*, fits::KeyValue>>;

  /// Holds the rows of one result, with a unit for each row, and the keys that its tables get.
  struct Contents {
    std::span<double const> values;
    std::vector<std::string> units;
    Keys keys;
  };

  /// The keys go into the primary header.
  FitsWriter(OutputFile const& output, Keys const& keys, bool float32);

  /// The rows are T, or T, Q and U.
  void maps(Contents contents);
  /// The rows are complex, and in healpy's order. Each gets a table of its own.
  void alm(Contents const& contents, int lmax, int mmax);
  /// The rows are TT, or TT, EE, BB, TE, EB and TB.
  void spectra(Contents const& contents);

  /// Must be called after writing: only here does a full disk surely show.
  void close() { file_.close(); }

 private:
  void set_keys(Keys const& keys);
  void add_table(Contents const& contents, std::vector<char const*> const& names, std::int64_t repeat);

  fits::File file_;
  char type_;
};

}  // namespace thresher::io::sky
