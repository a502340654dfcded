// Any text gives whole spectra and beams, or an error that names it.

#include "fuzz/targets.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/sky/spectra.hpp>
#include <thresher/io/sky/window.hpp>

namespace thresher::tests::fuzz {
namespace {

template <class Read>
bool is_whole(Read const& read) {
  try {
    auto const rows = read();
    for (auto const& row : rows) expect(!row.empty() && row.size() == rows[0].size(), "the rows differ in length");
    return true;
  } catch (io::Error const& refusal) {
    if (!std::string_view(refusal.what()).starts_with("t.txt")) throw;
    return false;
  }
}

bool read(std::string const& text) {
  using namespace io::sky;
  bool const is_beam = is_whole([&] { return Window::of(Table::parse("t.txt", text), true).b; });
  auto const is_spectra = [&](Power power) {
    return is_whole([&] { return Spectra::of(Table::parse("t.txt", text), {}, power).cl; });
  };
  bool const is_marked = is_spectra(Power::as_marked);
  return is_spectra(Power::dl) || is_marked || is_beam;
}

}  // namespace

Target spectra() {
  return {"spectra",
          read,
          {"# L TT EE BB TE\n2 1.5 2 3 1\n3 1e1 2 3 -1\n", "# D_l\r\n# 1:l 2:TT 3:EE 4:TE 5:BB\r\n2 4 1 0.5 1\r\n",
           ",Unnamed: 0,l,Cl_TT\n0,0,2,1.5\n1,1,3,1\n2,2,4,0.5\n",
           "#    L    TT             EE             TE\n2 4 1 0.5\n3 2 1 1\n",
           "# l Cl_EE Cl_BB Cl_ExB Cl_BxE Cl_TB\n2 4 1 0.5 0.5 0\n", "ell;T;E\n0;1;1\n1;0.9;0.8\n"}};
}

}  // namespace thresher::tests::fuzz
