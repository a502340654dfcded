#include "support/expect.hpp"
#include "support/files.hpp"

#include <thresher/io/output_file.hpp>

#include <fstream>

namespace thresher::tests {
namespace {

namespace fs = std::filesystem;

std::string word_in(fs::path const& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

TEST(OutputFile, ReplacesAnEarlierFileOnlyAtCommit) {
  ScratchDir const scratch;
  std::ofstream(scratch / "out") << "old";
  {
    io::OutputFile const abandoned(scratch / "out", io::OutputFormat::hdf5, true);
    std::ofstream(abandoned.temporary()) << "half";
  }
  EXPECT_EQ(scratch.entries(), 1);
  io::OutputFile output(scratch / "out", io::OutputFormat::hdf5, true);
  std::ofstream(output.temporary()) << "new";
  EXPECT_EQ(word_in(scratch / "out"), "old");
  output.commit();
  EXPECT_EQ(word_in(scratch / "out"), "new");
  EXPECT_EQ(scratch.entries(), 1);
}

TEST(OutputFile, SparesAFileThatAppearedMeanwhile) {
  ScratchDir const scratch;
  io::OutputFile output(scratch / "out", io::OutputFormat::hdf5, false);
  std::ofstream(scratch / "out") << "other";
  EXPECT_TRUE(throws([&] { output.commit(); }, {"--overwrite"}));
  EXPECT_EQ(word_in(scratch / "out"), "other");
}

TEST(OutputFile, KnowsAnInputUnderAnyName) {
  ScratchDir const scratch;
  std::vector const inputs{scratch / "in"};
  std::ofstream(inputs[0]) << "data";
  fs::create_symlink("in", scratch / "soft");
  fs::create_hard_link(inputs[0], scratch / "hard");
  for (char const* const name : {"in", "./in", "soft", "hard"}) {
    EXPECT_TRUE(throws([&] { io::OutputFile const output(scratch / name, io::OutputFormat::hdf5, true, inputs); },
                       {"is an input"}));
  }
}

TEST(OutputFile, WritesThroughALink) {
  ScratchDir const scratch;
  std::ofstream(scratch / "real") << "old";
  fs::create_symlink("real", scratch / "link");
  io::OutputFile output(scratch / "link", io::OutputFormat::hdf5, true);
  std::ofstream(output.temporary()) << "new";
  output.commit();
  EXPECT_TRUE(fs::is_symlink(scratch / "link"));
  EXPECT_EQ(word_in(scratch / "real"), "new");
}

}  // namespace
}  // namespace thresher::tests
