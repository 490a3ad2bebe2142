# End-to-end tests of the recorder, of built files as inputs, and of the CMake package. They need nvcc.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin)
foreach(suite scenarios built_files package)
  add_test(NAME Capture.${suite} COMMAND ${SYSTEM_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/${suite}_test.py --verbose)
  set_tests_properties(Capture.${suite} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT FENCELINE=$<TARGET_FILE:fenceline>)
endforeach()
