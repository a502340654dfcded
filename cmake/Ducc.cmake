# Sets THRESHER_DUCC_DIR to the source of ducc, whose FFT the sky transforms use on a CPU. No system packages that source.

set(_ducc ducc0-0.42.0)
set(THRESHER_DUCC_DIR "${PROJECT_BINARY_DIR}/${_ducc}")
if(NOT EXISTS "${THRESHER_DUCC_DIR}/LICENSE.ducc")
  thresher_download(_archive d0/28/e2b293b1744a63dd61465fdefe1b15d1d9bdbf6ff72fca4cb2f629084a14/${_ducc}.tar.gz)
  file(REMOVE_RECURSE "${THRESHER_DUCC_DIR}")
  thresher_unpack("${_archive}" 4e11c59b53a43355b053aebb2a62ee16eebeed026575f7d216cf09d437ce52ef "${THRESHER_DUCC_DIR}"
                  ${_ducc}/src)
  # The rest of ducc is under the GPL. The FFT's own BSD licence stands at the head of its files.
  file(READ "${THRESHER_DUCC_DIR}/src/ducc0/fft/fft1d_impl.h" _text LIMIT 4000)
  string(REGEX MATCH "This file is part.*SUCH DAMAGE\\." _licence "${_text}")
  file(WRITE "${THRESHER_DUCC_DIR}/LICENSE.ducc" "${_licence}\n")
endif()
