// Each stage passes its columns to a class of the library, as the table in stages.hpp says.

#include "device.hpp"
#include "stage_chain.hpp"

#include <thresher/calibration/pixel_spectra.hpp>
#include <thresher/clusters/components.hpp>
#include <thresher/fitting/fitter.hpp>
#include <thresher/frames/corrector.hpp>
#include <thresher/photons/interpolator.hpp>

namespace thresher::engine {
namespace {

Array column_or_none(Columns const& batch, char const* name) { return batch.contains(name) ? batch.at(name) : Array{}; }

ClusterArrays clusters_in(Columns const& batch) {
  return {column_or_none(batch, "offsets"), column_or_none(batch, "x"), column_or_none(batch, "y"), batch.at("data")};
}

/// Holds one batch, and collects the columns that a stage gives for it.
template <class Exec>
struct StageCall {
  Columns const& batch;
  Padding padding;
  Room const& room;
  Columns given{};

  Array give(char const* name, NumberType type, Array::Shape const& shape) {
    return given[name] = room(name, type, shape);
  }

  template <class T>
  Vector<T, Exec> give(char const* name, Array::Shape const& shape) {
    Array const array = give(name, NumberType::of<T>(), shape);
    return Vector<T, Exec>(static_cast<T*>(array.data), array.size());
  }
};

/// Runs a stage's work in its turn on the device.
template <class Exec>
class StageOn : public Stage {
 public:
  Columns take(Where const& where, Columns const& batch, Padding padding, Room const& room) final {
    StageCall<Exec> call{batch, padding, room};
    std::function<void()> const own = [&] { work(call); };
    in_turn(where, own);
    return std::move(call.given);
  }

 private:
  static void in_turn(Where const& where, std::function<void()> const& own) {
    on(where, [&](auto const& /*exec*/) { own(); });
  }

  virtual void work(StageCall<Exec>& call) = 0;
};

/// Is specialised for each kind of recipe.
template <class Exec, class Recipe>
class StageFor;

template <class Exec>
class StageFor<Exec, Selection> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, Selection const& selection) : selector_(exec, selection) {}
  Result result(Where const& /*where*/) override { return {.totals{.sums{{"selected", {selected_}}}}}; }

 private:
  void work(StageCall<Exec>& call) override {
    ClusterArrays const all = clusters_in(call.batch);
    Array::Shape const shape = selector_.mark(all);
    auto const like = [&](char const* name, Array const& old, Array::Shape const& own) {
      return call.batch.contains(name) ? call.give(name, old.type, own) : Array{};
    };
    selector_.copy_to({like("offsets", all.offsets, all.offsets.shape), like("x", all.x, {shape[0]}),
                       like("y", all.y, {shape[0]}), like("data", all.data, shape)});
    selected_ += shape[0];
  }

  ClusterSelector<Exec> selector_;
  Index selected_ = 0;
};

template <class Exec>
class StageFor<Exec, EtaKind> final : public StageOn<Exec> {
 public:
  StageFor(Exec exec, EtaKind kind) : exec_(std::move(exec)), kind_(kind) {}

 private:
  void work(StageCall<Exec>& call) override {
    Array const& data = call.batch.at("data");
    Array::Shape const each{data.size(2)};
    Etas<Exec> const out{call.template give<double>("x", each), call.template give<double>("y", each),
                         call.template give<std::int32_t>("corner", each), call.template give<double>("energy", each)};
    compute_eta(exec_, data, out, kind_);
  }

  Exec exec_;
  EtaKind kind_;
};

template <class Exec>
class StageFor<Exec, FlatField> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, FlatField const& start) : histogram_(exec, start) {}

  Result result(Where const& /*where*/) override {
    FlatField flat = histogram_.flat_field();
    return {{{"counts", Array::owning(std::move(flat.counts), {flat.bins, std::ssize(flat.windows) - 1})}},
            {.sums{{"outside_flat", {histogram_.outside()}}}}};
  }

 private:
  void work(StageCall<Exec>& call) override { histogram_.add(call.batch.at("data")); }

  EtaHistogram<Exec> histogram_;
};

template <class Exec>
class StageFor<Exec, PhotonRecipe> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, PhotonRecipe const& recipe)
      : interpolator_(exec, recipe.interpolation),
        plane_{Index{recipe.interpolation.rows} * recipe.interpolation.subpixels,
               Index{recipe.interpolation.cols} * recipe.interpolation.subpixels},
        lists_(recipe.lists) {}

  Result result(Where const& /*where*/) override {
    SubpixelImage image = interpolator_.image();
    return {{{"counts", Array::owning(std::move(image.counts), plane_)}},
            {.sums{{"outside_flat", {image.outside_flat}}, {"outside_image", {image.outside_image}}}}};
  }

 private:
  void work(StageCall<Exec>& call) override {
    ClusterArrays const clusters = clusters_in(call.batch);
    if (!lists_) return interpolator_.add(clusters);
    auto const list = [&](char const* name) { return call.template give<double>(name, {clusters.x.size()}); };
    interpolator_.add(clusters, {list("x"), list("y"), list("energy")});
    call.given["offsets"] = clusters.offsets;
  }

  Interpolator<Exec> interpolator_;
  Array::Shape plane_;
  bool lists_;
};

template <class Exec>
class StageFor<Exec, SpectraRecipe> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, SpectraRecipe const& recipe)
      : exec_(exec), recipe_(recipe), spectra_(exec, recipe.calibration) {}

  Result result(Where const& /*where*/) override {
    Index const cols = recipe_.calibration.cols;
    Calibration found = spectra_.calibrate();
    Columns columns{{"gain", Array::owning(std::move(found.gain), {cols})},
                    {"mask", Array::owning(std::move(found.mask), {cols})},
                    {"fit/parameters", Array::owning(std::move(found.parameters), {cols, 3})},
                    {"fit/errors", Array::owning(std::move(found.errors), {cols, 3})},
                    {"fit/chi2", Array::owning(std::move(found.chi2), {cols})},
                    {"fit/converged", Array::owning(std::move(found.converged), {cols})}};
    if (recipe_.keeps_spectra)
      columns["spectra/counts"] = Array::owning(to_host(exec_, spectra_.counts()), {cols, recipe_.calibration.bins});
    return {std::move(columns)};
  }

 private:
  void work(StageCall<Exec>& call) override {
    call.batch.contains("frames") ? spectra_.add_samples(call.batch.at("frames"))
                                  : spectra_.add_clusters(clusters_in(call.batch));
  }

  Exec exec_;
  SpectraRecipe recipe_;
  PixelSpectra<Exec> spectra_;
};

template <class Exec>
class StageFor<Exec, FitOptions> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, FitOptions const& options) : fitter_(exec, options), parameters_(options.parameters()) {}

 private:
  void work(StageCall<Exec>& call) override {
    Array const& y = call.batch.at("y");
    require(!y.shape.empty(), "fit: y must have an axis of points");
    Array::Shape const curves(y.shape.begin(), y.shape.end() - 1);
    Array::Shape each = y.shape;
    each.back() = parameters_;
    fitter_.fit(y, column_or_none(call.batch, "sigma"),
                {call.template give<double>("parameters", each), call.template give<double>("errors", each),
                 call.template give<double>("chi2", curves), call.template give<std::uint8_t>("converged", curves)});
  }

  Fitter<Exec> fitter_;
  int parameters_;
};

template <class Exec>
class StageFor<Exec, CorrectionRecipe> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, CorrectionRecipe const& recipe)
      : corrector_(exec, recipe.correction),
        rows_(recipe.correction.rows),
        cols_(recipe.correction.cols),
        stays_raw_(recipe.stays_raw) {}

 private:
  void work(StageCall<Exec>& call) override {
    Array const& frames = call.batch.at("frames");
    if (stays_raw_)
      return corrector_.remove_common_mode(frames, call.give("frames", frames.type, frames.shape), call.padding);
    corrector_.correct(frames, call.template give<float>("frames", {frames.size(2), rows_, cols_}), call.padding);
  }

  FrameCorrector<Exec> corrector_;
  Index rows_;
  Index cols_;
  bool stays_raw_;
};

template <class Exec>
class StageFor<Exec, PedestalRecipe> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, PedestalRecipe const& recipe)
      : averager_(exec, recipe.rows, recipe.cols), plane_{recipe.rows, recipe.cols} {}

  Result result(Where const& /*where*/) override {
    StagePedestals found = averager_.pedestals();
    return {{{"pedestal", Array::owning(std::move(found.mean), plane_)},
             {"noise", Array::owning(std::move(found.noise), plane_)},
             {"samples", Array::owning(std::move(found.samples), plane_)}}};
  }

 private:
  void work(StageCall<Exec>& call) override { averager_.add(call.batch.at("frames")); }

  StageAverager<Exec> averager_;
  Array::Shape plane_;
};

template <class Exec>
class StageFor<Exec, ComponentOptions> final : public StageOn<Exec> {
 public:
  StageFor(Exec const& exec, ComponentOptions const& options) : finder_(exec, options) {}

 private:
  void work(StageCall<Exec>& call) override {
    Array const& frames = call.batch.at("frames");
    Array::Shape const each{finder_.search(frames)};
    finder_.copy_to({call.template give<Index>("offsets", {frames.shape[0] + 1}),
                     call.template give<std::uint16_t>("x", each), call.template give<std::uint16_t>("y", each),
                     call.template give<std::int32_t>("size", each), call.template give<double>("energy", each),
                     call.template give<float>("peak", each)});
  }

  ComponentFinder<Exec> finder_;
};

/// Makes the stage for whichever recipe it is given.
template <class Exec>
struct StageMaker {
  Exec const& exec;

  template <class Recipe>
  std::shared_ptr<Stage> operator()(Recipe const& recipe) const {
    return std::make_shared<StageFor<Exec, Recipe>>(exec, recipe);
  }
};

}  // namespace

std::shared_ptr<Stage> make_stage_for(Where const& where, StageRecipe const& recipe) {
  return on(where, [&]<class Exec>(Exec const& exec) { return std::visit(StageMaker<Exec>{exec}, recipe); });
}

}  // namespace thresher::engine
