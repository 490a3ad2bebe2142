# Memory-ordering tests for a compiler, one for each target:
#   cmake -S examples/ctest -B ordering -DCOMPILER=clang++-19 && ctest --test-dir ordering
# In a compiler's own build, COMPILER would be $<TARGET_FILE:clang>.
cmake_minimum_required(VERSION 3.22)
project(ordering_tests NONE)
enable_testing()

find_program(FENCELINE fenceline REQUIRED)
set(COMPILER clang CACHE STRING "What --via is given")
set(TARGETS sm_90 gfx90a gfx942 gfx1100 CACHE STRING "What --arch is given")
set(TESTS "" CACHE STRING "Tests to run; none means the built-in suite")
set(BASELINE "" CACHE FILEPATH "Known failures, from --write-baseline")

foreach(arch IN LISTS TARGETS)
  add_test(NAME ordering.${arch}
    COMMAND ${FENCELINE} compiler ${TESTS} --via ${COMPILER} --arch ${arch} --junit ordering.${arch}.xml
            $<$<BOOL:${BASELINE}>:--baseline=${BASELINE}>
    COMMAND_EXPAND_LISTS)
endforeach()
