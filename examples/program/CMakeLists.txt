# A CUDA test that is checked for races, with or without a GPU. It fails until batches.cu is repaired.
#   cmake -S examples/program -B races && cmake --build races && ctest --test-dir races --output-on-failure
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to build for")
project(batches CUDA)
enable_testing()

find_package(fenceline REQUIRED)

add_executable(batches batches.cu)
fenceline_add_test(batches OPTIONS --timeout 600)
