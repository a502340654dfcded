add_library(thresher_io STATIC
  array.cpp
  numbers.cpp
  output_file.cpp
  output_format.cpp
  spool.cpp
  events/awkward_layout.cpp
  events/batcher.cpp
  events/event_table.cpp
  events/flat_layout.cpp
  events/foreign.cpp
  events/grouping.cpp
  events/names.cpp
  events/offset_cursor.cpp
  events/rows.cpp
  events/splitter.cpp
  fits/file.cpp
  frames/clust_writer.cpp
  frames/find_stack.cpp
  frames/frame_reader.cpp
  frames/hdf5_frames.cpp
  frames/hdf5_headers.cpp
  frames/hdf5_stack.cpp
  frames/join.cpp
  frames/packets.cpp
  frames/port_files.cpp
  frames/raw_frames.cpp
  frames/raw_master.cpp
  frames/raw_port.cpp
  frames/text_master.cpp
  hdf5/chunked_storage.cpp
  hdf5/column.cpp
  hdf5/filters.cpp
  hdf5/handle.cpp
  hdf5/lent_decoders.cpp
  hdf5/node.cpp
  hdf5/records.cpp
  hdf5/selection.cpp
  hdf5/storage.cpp
  hdf5/types.cpp
  hdf5/virtual_mappings.cpp
  hdf5/virtual_storage.cpp
  hdf5/writer.cpp
  sky/alm_file.cpp
  sky/format.cpp
  sky/map_file.cpp
  sky/spectra.cpp
  sky/table.cpp
  sky/units.cpp
  sky/weights.cpp
  sky/window.cpp)
target_include_directories(thresher_io PUBLIC "${THRESHER_INCLUDE_DIR}")
target_link_libraries(thresher_io
  PUBLIC HDF5::HDF5 Threads::Threads
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::codecs PkgConfig::cfitsio)
thresher_precompile(thresher_io fmt/format.h hdf5.h)
