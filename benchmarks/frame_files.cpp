// These steps time the whole cluster job from files, and the floors that the host sets for it.

#include "device_step.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/io/frames/frame_source.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/output_file.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/jobs/clusters/job.hpp>

#include <unistd.h>

#include <thread>

namespace thresher::benchmarks {
namespace {

/// The job at 3 x 3, with its darks and an output that is synced to disk.
jobs::ClustersOptions cluster_job(Settings const& settings, bool has_payload) {
  auto const folder = std::filesystem::temp_directory_path() / message("thresher-benchmark-", ::getpid());
  return {.inputs = {settings.frames_file},
          .dark = settings.darks_file.empty() ? settings.frames_file : settings.darks_file,
          .output = {folder / "clusters.h5"},
          .execution = {jobs::Backend::cuda},
          .payload = has_payload ? std::optional(NumberType::of<std::int32_t>()) : std::nullopt};
}

/// Gives `work` the folder of the job's output, and removes that afterwards.
template <class Work>
auto in_its_folder(jobs::ClustersOptions const& options, Work const& work) {
  std::filesystem::create_directory(options.output.path.parent_path());
  auto result = work();
  std::filesystem::remove_all(options.output.path.parent_path());
  return result;
}

double bytes_of_frames(Settings const& settings) {
  auto const file = io::frames::FrameSource::open({settings.frames_file, ""});
  return static_cast<double>(file->frames * file->frame_bytes());
}

Prepared whole_job(Settings const& settings, jobs::ClustersOptions const& options) {
  auto const clusters = std::make_shared<Index>();
  auto const run = [=] {
    auto const result = in_its_folder(options, [&] { return jobs::run_clusters(options); });
    *clusters = result.acquisitions.front().clusters;
    return result.seconds;
  };
  return {bytes_of_frames(settings), run, [=] { return static_cast<double>(*clusters); }};
}

Prepared split_job(Settings const& settings) {
  auto options = cluster_job(settings, true);
  options.split = 8;
  return whole_job(settings, options);
}

/// The file holds JUNGFRAU's frames, a hundred darks and the calibration.
Prepared calibrated_job(Settings const& settings) {
  auto options = cluster_job(settings, false);
  options.finder.pedestal_frames = 100;
  options.maps.gain_stages = settings.frames_file + ":/calibration";
  return whole_job(settings, options);
}

/// Reads the file into pinned memory on all cores, and does nothing with it.
template <class Exec>
Prepared bare_reading(Settings const& settings) {
  constexpr Index piece = 5 << 20;
  auto const threads = static_cast<int>(std::thread::hardware_concurrency());
  auto const file = std::make_shared<io::InputFile>(settings.frames_file);
  auto const buffers = allocate_pinned<std::byte, Exec>("thresher::benchmark::buffers", threads * piece);
  auto const run = [=, size = file->size()] {
    Stopwatch const watch;
    io::in_pieces(threads, 1, threads, [&](Index thread, Index /*count*/) {
      for (Index at = thread * piece; at < size; at += threads * piece)
        file->read(at, std::span(buffers.data() + thread * piece, std::min(piece, size - at)));
    });
    return watch.seconds();
  };
  return {static_cast<double>(file->size()), run};
}

/// Writes and syncs one file with the bytes of the job's output. They come from memory, as a batch's results do.
Prepared bare_writing(Settings const& settings) {
  auto const options = cluster_job(settings, true);
  auto const bytes = in_its_folder(options, [&] {
    jobs::run_clusters(options);
    io::InputFile const output(options.output.path);
    auto all = std::make_shared<std::vector<std::byte>>(output.size());
    output.read(0, *all);
    return all;
  });
  auto const write = [=] {
    Stopwatch const watch;
    io::OutputFile file(options.output.path, io::OutputFormat::hdf5, false);
    file.write(0, *bytes);
    file.commit();
    return watch.seconds();
  };
  return {bytes_of_frames(settings), [=] { return in_its_folder(options, write); }};
}

}  // namespace

/// The campaign gives each step its own kind of file.
void add_frame_file_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    if (!is_gpu<Exec>) return;
    auto const job = [](bool has_payload) {
      return [=](Settings const& settings) { return whole_job(settings, cluster_job(settings, has_payload)); };
    };
    steps.push_back({step_name<Exec>("clusters_file_read", "ceiling"), bare_reading<Exec>});
    steps.push_back({step_name<Exec>("clusters_file_write", "ceiling"), bare_writing});
    steps.push_back({step_name<Exec>("clusters_file_written"), job(true)});
    steps.push_back({step_name<Exec>("clusters_file_split"), split_job});
    for (char const* const work : {"file_spectrum", "raw_spectrum", "chunks_plain", "chunks_lz4"})
      steps.push_back({step_name<Exec>(message("clusters_", work)), job(false)});
    steps.push_back({step_name<Exec>("clusters_modules_spectrum"), calibrated_job});
  });
}

}  // namespace thresher::benchmarks
