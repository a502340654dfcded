#include <thresher/core/letter_case.hpp>
#include <thresher/io/output_format.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace thresher::io {
namespace {

/// Lists the endings that stand for one format.
struct NamedFormat {
  OutputFormat format;
  char const* name;
  /// The usual one comes first, and a space follows each.
  std::string_view endings;
};

constexpr std::array<NamedFormat, 6> named_formats{{
    {OutputFormat::hdf5, "HDF5", ".h5 .hdf5 .hdf .he5 .nxs .nx5 .cxi "},
    {OutputFormat::fits, "FITS", ".fits .fit .fts "},
    {OutputFormat::clust, "aare's clusters", ".clust "},
    {OutputFormat::html, "HTML", ".html .htm "},
    {OutputFormat::ncu_report, "a report of Nsight Compute", ".ncu-rep "},
    {OutputFormat::other, "",
     ".root .raw .npy .npz .parquet .arrow .feather .zarr .pkl .pickle .coffea .mat .nc .yoda .lhe .hepmc "
     ".h4 .hdf4 .sqlite .db .asdf "
     ".txt .csv .tsv .ecsv .json .toml .yaml .yml .xml .md .xls .xlsx .ods .py .jsonl .log .tex "
     ".png .jpg .jpeg .gif .svg .pdf .eps .tif .tiff .cbf .edf .mrc .bmp .webp .ps "
     ".gz .fz .bz2 .xz .zst .lz4 .zip .tar .tgz .7z "},
}};

}  // namespace

std::optional<OutputFormat> format_named_by(std::filesystem::path const& path) {
  std::string const ending = lowercase(path.extension().string()) + ' ';
  auto const* const found = std::ranges::find_if(named_formats, [&](NamedFormat const& known) {
    return ending.size() > 1 && known.endings.find(ending) != std::string_view::npos;
  });
  return found == named_formats.end() ? std::nullopt : std::optional(found->format);
}

void require_honest_name(std::filesystem::path const& path, OutputFormat written) {
  if (format_named_by(path).value_or(written) == written) return;
  NamedFormat const& own = *std::ranges::find(named_formats, written, &NamedFormat::format);
  throw MisleadingName(fmt::format("{}: this output is {}, and cannot be written as {}; end its name in {}",
                                   path.string(), own.name, path.extension().string(),
                                   own.endings.substr(0, own.endings.find(' '))));
}

}  // namespace thresher::io
