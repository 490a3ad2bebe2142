# End-to-end tests of the stand-in runtime and driver. They need nvcc.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin)
add_test(NAME StandIn.programs COMMAND ${SYSTEM_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/programs_test.py --verbose)
set_tests_properties(StandIn.programs PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT FENCELINE=$<TARGET_FILE:fenceline>)
