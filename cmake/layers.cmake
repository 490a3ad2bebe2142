# Settings that every target shares, and the function that turns a top-level folder into a library.
add_library(fenceline_settings INTERFACE)
target_include_directories(fenceline_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_compile_options(fenceline_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${FENCELINE_WERROR}>:-Werror>
  # GCC 12 reports these inside libstdc++'s own string and optional code (GCC bugs 105329 and 80635).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
target_link_libraries(fenceline_settings INTERFACE
  nlohmann_json::nlohmann_json Boost::headers Threads::Threads ${CMAKE_DL_LIBS})

if(NOT FENCELINE_INCREMENTAL)
  # Unity builds parse the heavy headers once a batch.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 40)
endif()

# Sanitizers intercept calls into the C++ library, so they need the shared one.
if(FENCELINE_INCREMENTAL OR FENCELINE_SANITIZE)
  target_link_libraries(fenceline_settings INTERFACE fmt::fmt)
else()
  # The binary then needs only the C library.
  target_link_libraries(fenceline_settings INTERFACE fmt::fmt-header-only)
  target_link_options(fenceline_settings INTERFACE -static-libstdc++ -static-libgcc)
endif()

if(FENCELINE_SANITIZE)
  # Instrumented code is slow to optimize. That pays only in analysis/, where the tests spend their time.
  target_compile_options(fenceline_settings INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,fenceline_analysis>,-O1,-O0> -w -D_GLIBCXX_ASSERTIONS
    -fsanitize=${FENCELINE_SANITIZE} -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  target_link_options(fenceline_settings INTERFACE -fsanitize=${FENCELINE_SANITIZE})
endif()

# The layers also go into the libraries that programs load. With hidden symbols that code is as fast as any.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

function(fenceline_layer folder)
  cmake_path(GET folder FILENAME name)
  list(TRANSFORM ARGN PREPEND fenceline_ OUTPUT_VARIABLE below)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  # These are of cmake/preloaded.cmake.
  list(FILTER sources EXCLUDE REGEX "^runner/(capture/recorder|capture/cupti|stand_in)/")
  if(name STREQUAL runner)
    list(FILTER sources EXCLUDE REGEX "^runner/capture/")
  endif()
  add_library(fenceline_${name} STATIC ${sources})
  target_link_libraries(fenceline_${name} PUBLIC fenceline_settings ${below})
  target_compile_options(fenceline_${name} PRIVATE -fvisibility=hidden -ffunction-sections -fdata-sections)
endfunction()
