cmake_minimum_required(VERSION 3.25)
project(thresher_examples LANGUAGES CXX)

find_package(thresher REQUIRED)

foreach(example clusters dilepton jagged photons sht vector)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE thresher::thresher)
endforeach()
