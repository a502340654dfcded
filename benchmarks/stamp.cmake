# Records which sources the programs were just built from, so that a campaign can name them and refuse a stale build.

file(GLOB files RELATIVE "${source}" "${source}/CMakeLists.txt" "${source}/cmake/*")
foreach(folder core algorithms io apps benchmarks)
  file(GLOB_RECURSE found RELATIVE "${source}" "${source}/${folder}/*.[ch]pp" "${source}/${folder}/CMakeLists.txt")
  list(APPEND files ${found})
endforeach()
set(digests "")
foreach(file ${files})
  file(SHA256 "${source}/${file}" digest)
  list(APPEND digests "\"${file}\": \"${digest}\"")
endforeach()
list(JOIN digests ",\n" digests)

set(commit null)
set(dirty null)
execute_process(COMMAND git -C "${source}" rev-parse HEAD OUTPUT_VARIABLE head RESULT_VARIABLE failed
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT failed)
  set(commit "\"${head}\"")
  execute_process(COMMAND git --no-optional-locks -C "${source}" status --porcelain OUTPUT_VARIABLE changes)
  set(dirty true)
  if(changes STREQUAL "")
    set(dirty false)
  endif()
endif()

file(WRITE "${stamp}" "{\"commit\": ${commit}, \"dirty\": ${dirty}, \"build_type\": \"${config}\",
\"cpu_arch\": \"${cpu_arch}\", \"sources\": {\n${digests}}}\n")
