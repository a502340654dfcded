cmake_minimum_required(VERSION 3.25)
project(thresher_examples LANGUAGES CXX)

find_package(thresher REQUIRED)

add_executable(dilepton dilepton.cpp)
target_link_libraries(dilepton PRIVATE thresher::thresher)
