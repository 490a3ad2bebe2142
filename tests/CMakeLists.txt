# The tests are built only on request: cmake --build build --target fenceline_tests
find_package(GTest CONFIG QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found, so the tests cannot be built")
  return()
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp helpers/*.cpp)
add_executable(fenceline_tests EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(fenceline_tests PRIVATE fenceline_workflows GTest::gmock GTest::gtest_main)
target_compile_options(fenceline_tests PRIVATE -O0)
set_target_properties(fenceline_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fenceline_tests fenceline)

include(mock_driver/mock_driver.cmake OPTIONAL)
include(runner/stand_in/stand_in.cmake)
include(workflows/compiler/compiler.cmake)
include(workflows/sweep/sweep.cmake)
include(runner/capture/capture.cmake)
include(docs/docs.cmake)
include(hip_on_nvidia/hip_on_nvidia.cmake)

include(GoogleTest)
gtest_discover_tests(fenceline_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
