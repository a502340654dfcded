#include <thresher/io/hdf5/handle.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

namespace thresher::io::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

/// A thread-safe HDF5 keeps an error stack for each thread, which it would print, and whose texts it would never free.
struct ErrorStack {
  ErrorStack() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }
  ErrorStack(ErrorStack const&) = delete;
  ErrorStack& operator=(ErrorStack const&) = delete;
  ~ErrorStack() {
    std::scoped_lock const lock(library_mutex());
    H5Eclear2(H5E_DEFAULT);
  }
};

}  // namespace

Lock::Lock() : lock_(library_mutex()) {
  // HDF5 1.10's exit handler crashes on a file that could not be closed, as on a full disk.
  [[maybe_unused]] static herr_t const no_exit_handler = H5dont_atexit();
  thread_local ErrorStack const errors;
}

std::string last_error() {
  std::string cause;
  auto const keep_innermost = [](unsigned /*depth*/, H5E_error2_t const* error, void* result) -> herr_t {
    auto& text = *static_cast<std::string*>(result);
    if (text.empty() && error->desc != nullptr) text = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);

  constexpr std::string_view marker = "errno = ";
  if (auto const at = cause.find(marker); at != std::string::npos) {
    return errno_text(static_cast<int>(std::strtol(&cause[at + marker.size()], nullptr, 10)));
  }
  if (cause.find("version number") != std::string::npos) {
    return fmt::format("{}, or written for a newer HDF5 than this {}; h5py's libver='v110' avoids that", cause,
                       library_version());
  }
  return cause.empty() ? "HDF5 gives no reason" : cause;
}

Handle::Handle(Handle const& other) : id_(other.id_) {
  Lock const lock;
  if (valid()) H5Iinc_ref(id_);
}

Handle::~Handle() {
  if (!valid()) return;
  Lock const lock;
  H5Idec_ref(id_);
}

std::string library_version() {
  Lock const lock;
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace thresher::io::hdf5
