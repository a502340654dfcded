add_library(thresher_simulate STATIC src/event_generator.cpp src/events.cpp src/frames.cpp)
target_include_directories(thresher_simulate PUBLIC include)
target_link_libraries(thresher_simulate PUBLIC thresher_jobs PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
