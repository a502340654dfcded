#pragma once

#include <thresher/io/error.hpp>

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

namespace thresher::io::hdf5 {

/// This is held around every call into HDF5, which is often built without thread safety. Its holder may take it again.
class Lock {
 public:
  Lock();

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
};

/// Says why this thread's last HDF5 call failed, in one line.
std::string last_error();

inline constexpr char const* unreadable = "cannot be read";

/// Returns `result` unless it is HDF5's sign of failure. `failure` reads like `unreadable`.
template <class T>
T check(T result, std::string const& where, char const* failure) {
  if (result < 0) throw Error(where, failure + (": " + last_error()));
  return result;
}

/// Shares the ownership of an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle const& other);
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor): it stands for the identifier
  bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Calls one of HDF5's functions that give a name's length when handed no buffer, and then the name.
template <class Get>
std::string get_name(std::string const& where, Get const& get) {
  std::string name(check(get(nullptr, 0), where, "cannot be read"), '\0');
  check(get(name.data(), name.size() + 1), where, "cannot be read");
  return name;
}

std::string library_version();

}  // namespace thresher::io::hdf5
