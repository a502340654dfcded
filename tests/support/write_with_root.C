// This macro lets ROOT itself write trees and RNTuples to the working directory. test_root_files.py says what they
// hold.

#include <ROOT/RNTupleReader.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <ROOT/RVec.hxx>
#include <ROOT/TIOFeatures.hxx>
#include <TFile.h>
#include <TTree.h>

#include <fstream>

constexpr int events = 1000;

int value_of(int event, int place = 0) { return (7 * event + 3 * place) % 100 - 50; }

template <class List>
List list_of(int event) {
  List list;
  for (int place = 0; place < event % 4; ++place) {
    int const value = value_of(event, place);
    list.push_back(std::is_same_v<typename List::value_type, bool> ? value & 1 : value);
  }
  return list;
}

void write_tree(std::string const& kind, int compression) {
  TFile file(("tree-" + kind + ".root").c_str(), "recreate", "", compression);
  TTree tree("Events", "", 99, kind == "memory" ? nullptr : &file);
  if (kind == "features") {
    ROOT::TIOFeatures features;
    features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
    tree.SetIOFeatures(features);
  }
  bool const keeps_baskets = kind == "embedded" || kind == "memory";
  tree.SetAutoFlush(keeps_baskets ? 0 : 300);
  double d;
  unsigned short s;
  int fixed[3], count;
  float pt[3];
  bool b[3];
  Long64_t l[3];
  signed char c[3];
  struct {
    double x;
    int y;
    float z[2];
  } r;
  std::vector<float> floats;
  std::vector<bool> bools;
  std::vector<short> shorts;
  ROOT::RVecD doubles;
  tree.Branch("d", &d, "d/D");
  char text[] = "word";
  tree.Branch("packed", &d, "packed/d");
  tree.Branch("text", text, "text/C");
  tree.Branch("s", &s, "s/s");
  tree.Branch("fixed", fixed, "fixed[3]/I");
  tree.Branch("nA", &count, "nA/I");
  tree.Branch("A_pt", pt, "A_pt[nA]/F", 1000);
  tree.Branch("A_b", b, "A_b[nA]/O");
  tree.Branch("A_l", l, "A_l[nA]/L");
  tree.Branch("A_c", c, "A_c[nA]/B");
  tree.Branch("r", &r, "x/D:y/I:z[2]/F");
  tree.Branch("V_f", &floats, 2000);
  tree.Branch("V_b", &bools);
  tree.Branch("V_s", &shorts);
  tree.Branch("V_r", &doubles);
  for (int e = 0; e < events; ++e) {
    d = value_of(e);
    s = value_of(e) + 50;
    count = e % 4;
    for (int k = 0; k < 3; ++k) b[k] = (pt[k] = l[k] = c[k] = fixed[k] = value_of(e, k), fixed[k] & 1);
    r = {d, fixed[0], {pt[0], pt[1]}};
    floats = list_of<decltype(floats)>(e);
    bools = list_of<decltype(bools)>(e);
    shorts = list_of<decltype(shorts)>(e);
    doubles = list_of<decltype(doubles)>(e);
    tree.Fill();
    if (kind == "cycles" && e % 400 == 399) tree.Write();
  }
  keeps_baskets ? file.WriteTObject(&tree) : tree.Write();
}

void write_ntuple(std::string const& kind, int compression) {
  auto model = ROOT::RNTupleModel::Create();
  auto const add_real = [&]<class Real>(char const* name, Real /*type*/, auto const& narrow) {
    auto field = std::make_unique<ROOT::RField<Real>>(name);
    narrow(*field);
    model->AddField(std::move(field));
    return model->GetDefaultEntry().GetPtr<Real>(name);
  };
  auto const half = add_real("half", 0.0F, [](auto& field) { field.SetHalfPrecision(); });
  auto const cut = add_real("cut", 0.0F, [](auto& field) { field.SetTruncated(19); });
  auto const quantised = add_real("quantised", 0.0F, [](auto& field) { field.SetQuantized(13, {-51, 50}); });
  auto const quantised64 = add_real("quantised64", 0.0, [](auto& field) { field.SetQuantized(29, {-51, 50}); });
  auto const d = model->MakeField<double>("d");
  auto const s = model->MakeField<std::uint16_t>("s");
  auto const c = model->MakeField<std::int8_t>("c");
  auto const fixed = model->MakeField<std::array<int, 3>>("fixed");
  auto const floats = model->MakeField<std::vector<float>>("V_f");
  auto const shorts = model->MakeField<ROOT::RVec<std::int16_t>>("V_s");
  auto const bools = model->MakeField<std::vector<bool>>("V_b");
  auto const longs = model->MakeField<std::vector<std::int64_t>>("V_l");
  ROOT::RNTupleWriteOptions options;
  options.SetCompression(compression);
  options.SetInitialUnzippedPageSize(64);
  options.SetMaxUnzippedPageSize(512);
  auto const writer = ROOT::RNTupleWriter::Recreate(std::move(model), "Events", "ntuple-" + kind + ".root", options);
  auto late = std::make_shared<int>();
  auto lates = std::make_shared<std::vector<float>>();
  for (int e = 0; e < events; ++e) {
    if (e == 450) {
      auto const updater = writer->CreateModelUpdater();
      updater->BeginUpdate();
      late = updater->MakeField<int>("late");
      lates = updater->MakeField<std::vector<float>>("lates");
      updater->CommitUpdate();
    }
    *quantised64 = *quantised = *half = *cut = *d = *c = *late = value_of(e);
    *s = value_of(e) + 50;
    *fixed = {value_of(e, 0), value_of(e, 1), value_of(e, 2)};
    *lates = *floats = list_of<std::vector<float>>(e);
    *shorts = list_of<ROOT::RVec<std::int16_t>>(e);
    *bools = list_of<std::vector<bool>>(e);
    *longs = list_of<std::vector<std::int64_t>>(e);
    writer->Fill();
    if (e % 300 == 299) writer->CommitCluster(e == 599);
  }
}

void write_with_root() {
  for (auto const& [kind, compression] :
       std::map<std::string, int>{{"zlib", 101}, {"lzma", 201}, {"lz4", 404}, {"zstd", 505}, {"plain", 0}}) {
    write_tree(kind, compression);
    write_ntuple(kind, compression);
  }
  for (char const* const kind : {"embedded", "memory", "cycles", "features"}) write_tree(kind, 505);
  auto const reader = ROOT::RNTupleReader::Open("Events", "ntuple-plain.root");
  auto narrow = reader->GetView<float>("quantised");
  auto wide = reader->GetView<double>("quantised64");
  std::ofstream text("quantised.txt");
  text.precision(17);
  for (int e = 0; e < events; ++e) text << narrow(e) << ' ' << wide(e) << '\n';
}
