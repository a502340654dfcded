#include "support/expect.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/sky/spectra.hpp>
#include <thresher/io/sky/window.hpp>

#include <gmock/gmock.h>

#include <numbers>
namespace thresher::tests {
namespace {

using io::sky::Power;
using io::sky::Spectra;
using io::sky::Table;
using testing::DoubleEq;
using testing::ElementsAre;

Spectra spectra_in(std::string_view text, std::vector<std::string> const& names = {}, Power power = Power::as_marked) {
  return Spectra::of(Table::parse("t.txt", text), names, power);
}

TEST(SpectraTables, AreReadAsEachProgramWritesThem) {
  constexpr double pi = std::numbers::pi;
  for (char const* const text : {
           "#    L    TT             EE             BB             TE\n  2  0.30000E+01  6  9  3\n  3  12  6  6  -6\n",
           "# dimensionless total [l(l+1)/2pi] C_l's\n# for l=2 to 3\n#\n#  1:l  2:TT  3:EE  4:TE  5:BB 6:phiphi\n 2 3 "
           "6 3 9 7\n 3 12 6 -6 6 7",
           "#  L TT            EE            BB            TE            PP            PT            PE           \n"
           "0 0 0 0 0 0 0 0\n1 0 0 0 0 0 0 0\n2 3 6 9 3 1 1 1\n3 12 6 6 -6 1 1 1\n",
           ",ell,Dl_TT,Dl_EE,Dl_BB,Dl_TE\n0,2,3,6,9,3\n1,3,12,6,6,-6\n",
           ",Unnamed: 0,ell,Dl_TT,Dl_EE,Dl_BB,Dl_TE\n0,0,2,3,6,9,3\n1,1,3,12,6,6,-6\n",
           "\tDl_TT\tDl_EE\tDl_BB\tDl_TE\n2\t3\t6\t9\t3\n3\t12\t6\t6\t-6\n",
           "\"\",\"l\",\"Dl_TT\",\"Dl_EE\",\"Dl_BB\",\"Dl_TE\"\n\"1\",2,3,6,9,3\n\"2\",3,12,6,6,-6\n",
           "#    L    TT             TE             EE             BB             PP\r\n"
           "2\t3\t3\t6\t9\t1\r\n3\t12\t-6\t6\t6\t1\r\n\r\n",
           "\xEF\xBB\xBF\"ell\",\"Dl_te\",\"D_l^TT\",\"DlEE "
           "[uK^2]\",\"dl_bb\"\r0,5,5,5,5\r1,0,0,0,0\r2,3,3,6,9\r3,-6,+1.2D+01,6,6 # end\r",
           "# D_ell\n# ells TxT TxE ExT ExE BxB\n# - muK^2 muK^2 muK^2 muK^2 muK^2\n2 300.0-002 3 3 6 9\n3 12 -6 -6 6 "
           "6\n",
           "# D_l = l (l + 1) C_l / (2 pi) in uK^2\nl; TxT; ExE; BxB; TxE\n2.0; 3; 6; 9; 3\n3.0; 12; 6; 6; -6\n",
       }) {
    SCOPED_TRACE(text);
    Spectra const spectra = spectra_in(text);
    EXPECT_THAT(spectra.cl[0], ElementsAre(0, 0, DoubleEq(pi), DoubleEq(2 * pi)));
    EXPECT_THAT(spectra.cl[1], ElementsAre(0, 0, DoubleEq(2 * pi), DoubleEq(pi)));
    EXPECT_THAT(spectra.cl[2], ElementsAre(0, 0, DoubleEq(3 * pi), DoubleEq(pi)));
    EXPECT_THAT(spectra.cl[3], ElementsAre(0, 0, DoubleEq(pi), DoubleEq(-pi)));
  }
  Spectra const planck = spectra_in("# l Dl -dDl +dDl\n2.00000000e+00 3 1 1\n");
  EXPECT_THAT(planck.cl[0], ElementsAre(0, 0, DoubleEq(pi)));
  EXPECT_FALSE(planck.polarised);
  EXPECT_THAT(spectra_in("# ell Cl_TT\n2 3\n").cl[0], ElementsAre(0, 0, 3));
  EXPECT_THAT(spectra_in("# n Cl_100\n2 3\n", {"l", "TT"}).cl[0], ElementsAre(0, 0, 3));
  EXPECT_TRUE(throws<io::Error>([] { spectra_in("2 3\n", {"l", "TT"}); }, {"C_l or D_l"}));
  for (char const* const unnamed : {",0,1,2\n0,0,5,1\n1,1,4,1\n2,2,3,1\n", "0,1,2\n0,5,1\n1,4,1\n2,3,1\n"})
    EXPECT_THAT(spectra_in(unnamed, {"l", "TT"}, Power::cl).cl[0], ElementsAre(5, 4, 3));
  EXPECT_TRUE(throws<io::Error>([] { spectra_in("0 0 5\n1 1 4\n2 2 3\n", {"l", "TT"}, Power::cl); }, {"looks like l"}));
  auto const of_e = Table::parse("COM_PowerSpect_CMB-EE-full_R3.01.txt", "# l Dl -dDl +dDl\n2 3 1 1\n");
  EXPECT_TRUE(throws<io::Error>([&] { Spectra::of(of_e, {}, Power::as_marked); }, {"says EE", "--columns"}));
  EXPECT_THAT(Spectra::of(of_e, {"l", "EE"}, Power::as_marked).cl[1], ElementsAre(0, 0, DoubleEq(pi)));
  EXPECT_THAT(spectra_in("1\n2\n3\n", {"TT"}, Power::cl).cl[0], ElementsAre(1, 2, 3));
}

TEST(SpectraTables, NameWhatIsWrongOrAmbiguous) {
  for (auto const& fault : std::vector<std::pair<std::string, std::string>>{
           {"2 3\n3 4\n", "--columns"},
           {"# l TT\n0 3\n1 4\n", "C_l or D_l"},
           {"# l TT\n2 3\n", "--spectrum"},
           {"# L TT EE BB TE\n2 3 1 1 1\n", "--spectrum"},
           {"#   L   TT   EE   BB   TE\n2 3 1 1 1\n", "--spectrum"},
           {"#    L    TT    EE    BB    TE\n2 3 1 1 1\n", "--spectrum"},
           {",ell,TT\n0,2,3\n", "--spectrum"},
           {"# multiply by l(l+1)/2pi to plot\n# l TT\n2 3\n", "--spectrum"},
           {"# turned into C_l\n#    L    TT             EE             BB             TE\n2 3 1 1 1\n", "--spectrum"},
           {",Cl_TT\n1,3\n2,1\n3,1\n", "column 0 looks like l"},
           {",ell,Cl_TT,Cl_EE\n0,2,3,\n1,3,1,\n", "is a column empty?"},
           {"# Cl of the model\n# l TT\n2 3\n", "C_l or D_l"},
           {"# without l(l+1)/2pi\n# l TT\n2 3\n", "C_l or D_l"},
           {"# n Cl_TT\n2 3\n3 1\n4 1\n", "column 0 looks like l"},
           {"# l TT\n2 3\n4 4\n", "l = 4 after 2"},
           {"# l Dl\n47.7 3\n", "l = 47.7 first"},
           {"# l TT\n2 3,5\n", "line 2 has '3,5'"},
           {"l;TT\n2,0;3,5\n", "line 2 has '2,0'"},
           {"# l TT\n2 3\n3\n", "line 3 has 1 values"},
           {"# l TT tt\n2 3 4\n", "TT"},
           {"# l PP\n2 3\n", "none of the columns"},
           {"# l TT\n", "no lines of numbers"},
           {std::string("l\0 \0", 4), "UTF-8"},
       }) {
    EXPECT_TRUE(throws<io::Error>([&] { spectra_in(fault.first); }, {"t.txt", fault.second}));
  }
}

TEST(SpectraTables, GiveBeamsByTheirNames) {
  auto const at_two = [](std::string_view text) {
    auto const b = io::sky::Window::of(Table::parse("t.txt", text), true).b;
    return std::vector{b[0].at(2), b[1].at(2), b[2].at(2)};
  };
  EXPECT_THAT(at_two("# ell b error\n0 1 0\n1 1 0\n2 0.9 0.01\n"), ElementsAre(0.9, 0.9, 0.9));
  EXPECT_THAT(at_two("# B E T ELL\n1 1 1 0\n1 1 1 1\n0.1 0.2 0.3 2\n"), ElementsAre(0.3, 0.2, 0.1));
  EXPECT_THAT(at_two("0 0\n1 1\n1 0.9\n"), ElementsAre(1, 0.9, 0.9));
  EXPECT_TRUE(throws<io::Error>([&] { at_two("0 1 0\n1 1 0\n2 0.9 0.01\n"); }, {"unlike the first"}));
  EXPECT_TRUE(throws<io::Error>([&] { at_two("0 1\n5 1\n9 0.9\n"); }, {"l = 5 after 0"}));
}

}  // namespace
}  // namespace thresher::tests
