# Fetches and unpacks the sources that the build compiles itself.

# Sets `result` to the cached copy of a file on PyPI. `path` is the end of its address there.
function(thresher_download result path)
  cmake_path(GET path FILENAME name)
  set(file "${THRESHER_CACHE_DIR}/${name}")
  set(${result} "${file}" PARENT_SCOPE)
  if(EXISTS "${file}")
    return()
  endif()
  set(url "https://files.pythonhosted.org/packages/${path}")
  string(RANDOM suffix) # Another build may be fetching it too.
  message(STATUS "Downloading ${name}")
  file(DOWNLOAD "${url}" "${file}.${suffix}" STATUS status INACTIVITY_TIMEOUT 60)
  list(POP_FRONT status failed)
  if(failed)
    file(REMOVE "${file}.${suffix}")
    message(FATAL_ERROR "Could not download ${url}: ${status}. Without a network, put a copy into ${THRESHER_CACHE_DIR}.")
  endif()
  file(RENAME "${file}.${suffix}" "${file}")
endfunction()

# Checks an archive, and puts the folders of it that follow `destination` there, under their last names.
function(thresher_unpack archive sha256 destination)
  file(SHA256 "${archive}" sum)
  if(NOT sum STREQUAL sha256)
    message(FATAL_ERROR "${archive} has the SHA-256 ${sum}, and not ${sha256}. Delete or replace it.")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${destination}" PATTERNS ${ARGN})
  foreach(folder ${ARGN})
    cmake_path(GET folder FILENAME name)
    file(RENAME "${destination}/${folder}" "${destination}/${name}")
  endforeach()
endfunction()
