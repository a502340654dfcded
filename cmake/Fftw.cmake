# Provides thresher::fftw, for this build and for users of the installed package. It may stay undefined.

find_path(THRESHER_FFTW_INCLUDE_DIR fftw3.h HINTS ENV FFTW_ROOT PATH_SUFFIXES include)
find_library(THRESHER_FFTW_LIBRARY fftw3 HINTS ENV FFTW_ROOT PATH_SUFFIXES lib lib64)
if(THRESHER_FFTW_INCLUDE_DIR AND THRESHER_FFTW_LIBRARY AND NOT TARGET thresher::fftw)
  add_library(thresher::fftw UNKNOWN IMPORTED)
  set_target_properties(thresher::fftw PROPERTIES
    IMPORTED_LOCATION "${THRESHER_FFTW_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${THRESHER_FFTW_INCLUDE_DIR}")
endif()
