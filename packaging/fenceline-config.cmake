# find_package(fenceline) gives one function, which adds a CTest test that runs an executable under `fenceline check`:
#
#   fenceline_add_test(TARGET [NAME name] [OPTIONS option...] [ARGS argument...])
#
# NAME is fenceline.TARGET by default. OPTIONS go to `check`, and ARGS to the program. The target gets line information
# and the shared CUDA runtime, so that the test also runs with no GPU. Any verdict but `clean` fails it.
find_program(FENCELINE fenceline HINTS ${CMAKE_CURRENT_LIST_DIR}/../../../bin)
if(NOT FENCELINE)
  set(fenceline_FOUND FALSE)
  set(fenceline_NOT_FOUND_MESSAGE "The program fenceline is missing; install it, or set FENCELINE to its path.")
endif()

function(fenceline_add_test target)
  cmake_parse_arguments(PARSE_ARGV 1 test "" NAME "OPTIONS;ARGS")
  if(DEFINED test_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "fenceline_add_test does not take '${test_UNPARSED_ARGUMENTS}'; put it after OPTIONS or ARGS.")
  endif()
  if(NOT DEFINED test_NAME)
    set(test_NAME fenceline.${target})
  endif()
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:C,CXX,CUDA>:-g> $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-lineinfo>)
  add_test(NAME ${test_NAME} COMMAND ${FENCELINE} check ${test_OPTIONS} -- $<TARGET_FILE:${target}> ${test_ARGS})
endfunction()
