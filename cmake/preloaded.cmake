# The two libraries that `check -- PROGRAM` preloads. They lie in lib/fenceline, in the build folder and when installed.
set(preloaded_folder lib/fenceline)

file(GLOB recorder_sources CONFIGURE_DEPENDS runner/capture/recorder/*.cpp)
add_library(fenceline_recorder OBJECT ${recorder_sources})
target_link_libraries(fenceline_recorder PUBLIC fenceline_capture)
target_compile_options(fenceline_recorder PUBLIC -fvisibility=hidden -ffunction-sections -fdata-sections)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(CAPSTONE_LIBRARY NAMES libcapstone.a capstone REQUIRED)
  target_link_libraries(fenceline_recorder PUBLIC ${CAPSTONE_LIBRARY})
endif()
# It defines functions of the C library, whose own headers must stay out of its sight.
set_source_files_properties(runner/capture/recorder/system_calls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Boost's archive cannot go into a shared library, so the one file that needs it is kept apart.
set_source_files_properties(support/process.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(fenceline_preloaded name folder)
  set(target fenceline_${name}_library)
  set(exports ${PROJECT_SOURCE_DIR}/runner/capture/exports.map)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} MODULE ${sources})
  target_link_libraries(${target} PRIVATE fenceline_recorder)
  target_link_options(${target} PRIVATE
    LINKER:--gc-sections,-Bsymbolic,--exclude-libs,ALL LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME fenceline_${name} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${preloaded_folder})
  install(TARGETS ${target} LIBRARY DESTINATION ${preloaded_folder})
  # Instrumented, they would not load into an ordinary program.
  if(FENCELINE_SANITIZE)
    set_target_properties(${target} fenceline_recorder PROPERTIES EXCLUDE_FROM_ALL ON)
  else()
    add_dependencies(fenceline ${target})
  endif()
endfunction()

fenceline_preloaded(capture runner/capture/cupti)
fenceline_preloaded(stand_in runner/stand_in)
target_link_options(fenceline_stand_in_library PRIVATE LINKER:-soname,libcuda.so.1)

# The names under which programs look for the driver and the runtime.
set(names_folder ${PROJECT_BINARY_DIR}/${preloaded_folder}/stand_in)
file(MAKE_DIRECTORY ${names_folder})
foreach(name libcuda.so libcuda.so.1 libcudart.so.12 libcudart.so.13)
  file(CREATE_LINK ../libfenceline_stand_in.so ${names_folder}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${names_folder} DESTINATION ${preloaded_folder})
