add_library(thresher_io STATIC
  src/small_array.cpp
  src/numbers.cpp
  src/output_file.cpp
  src/output_format.cpp
  src/spool.cpp
  src/events/awkward_layout.cpp
  src/events/batcher.cpp
  src/events/event_table.cpp
  src/events/flat_layout.cpp
  src/events/foreign.cpp
  src/events/grouping.cpp
  src/events/names.cpp
  src/events/offset_cursor.cpp
  src/events/rows.cpp
  src/events/splitter.cpp
  src/fits/file.cpp
  src/frames/clust_writer.cpp
  src/frames/find_stack.cpp
  src/frames/frame_reader.cpp
  src/frames/hdf5_frames.cpp
  src/frames/hdf5_headers.cpp
  src/frames/hdf5_stack.cpp
  src/frames/join.cpp
  src/frames/packets.cpp
  src/frames/port_files.cpp
  src/frames/raw_frames.cpp
  src/frames/raw_master.cpp
  src/frames/raw_port.cpp
  src/frames/text_master.cpp
  src/hdf5/chunked_storage.cpp
  src/hdf5/column.cpp
  src/hdf5/filters.cpp
  src/hdf5/handle.cpp
  src/hdf5/lent_decoders.cpp
  src/hdf5/node.cpp
  src/hdf5/records.cpp
  src/hdf5/selection.cpp
  src/hdf5/storage.cpp
  src/hdf5/types.cpp
  src/hdf5/virtual_mappings.cpp
  src/hdf5/virtual_storage.cpp
  src/hdf5/writer.cpp
  src/sky/alm_file.cpp
  src/sky/format.cpp
  src/sky/map_file.cpp
  src/sky/spectra.cpp
  src/sky/table.cpp
  src/sky/units.cpp
  src/sky/weights.cpp
  src/sky/window.cpp)
target_include_directories(thresher_io PUBLIC include PRIVATE src)
target_link_libraries(thresher_io
  PUBLIC thresher_headers HDF5::HDF5
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::codecs PkgConfig::cfitsio)
thresher_precompile(thresher_io fmt/format.h hdf5.h)
