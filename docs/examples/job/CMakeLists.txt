cmake_minimum_required(VERSION 3.25)
project(thresher_job_example LANGUAGES CXX)

find_package(thresher REQUIRED COMPONENTS jobs)

add_executable(job job.cpp)
target_link_libraries(job PRIVATE thresher::jobs)
