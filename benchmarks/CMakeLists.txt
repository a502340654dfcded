add_library(thresher_steps OBJECT core.cpp events.cpp)
target_link_libraries(thresher_steps PRIVATE thresher thresher_jobs)

add_executable(thresher_benchmarks main.cpp $<TARGET_OBJECTS:thresher_steps>)
target_link_libraries(thresher_benchmarks PRIVATE thresher_jobs benchmark::benchmark CLI11::CLI11)
