# libFuzzer targets, built on request whatever the main compiler is: cmake --build build --target fuzzers
# Clang compiles only the folders that a target explores, with coverage, ASan and UBSan. They come first in the link,
# and the ordinary libraries supply the rest.
find_program(FENCELINE_FUZZ_COMPILER NAMES clang++-19 clang++-20 clang++-18 clang++-17 clang++-16)
add_custom_target(fuzzers)
if(NOT FENCELINE_FUZZ_COMPILER)
  message(STATUS "Clang 16 or later was not found, so the libFuzzer targets cannot be built")
  return()
endif()

set(fuzz_folder ${PROJECT_BINARY_DIR}/fuzzers)
set(fuzz_sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
if(FENCELINE_INCREMENTAL)
  set(fuzz_fmt_library $<TARGET_FILE:fmt::fmt>)
else()
  set(fuzz_fmt_definition -DFMT_HEADER_ONLY=1)
endif()

# Compiles the sources that match the patterns as one object, fuzzers/NAME.o.
function(fenceline_instrument name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" includes ${sources})
  set(stem ${fuzz_folder}/${name})
  file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "${includes}" @ONLY)
  add_custom_command(OUTPUT ${stem}.o DEPENDS ${stem}.cpp DEPFILE ${stem}.d COMMENT "Instrumenting ${name}" VERBATIM
    COMMAND ${FENCELINE_FUZZ_COMPILER} -std=c++20 -O1 -gline-tables-only -Wno-deprecated-declarations -D_GLIBCXX_ASSERTIONS ${fuzz_sanitizers}
      ${fuzz_fmt_definition} -I${PROJECT_SOURCE_DIR} -I${PROJECT_BINARY_DIR}/generated
      -MD -MF ${stem}.d -c ${stem}.cpp -o ${stem}.o)
endfunction()

# Builds fuzzers/NAME from tests/fuzzers/NAME.cpp. PARTS are instrumented objects, LAYERS ordinary libraries.
function(fenceline_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "PARTS;LAYERS")
  fenceline_instrument(${name}_entry tests/fuzzers/${name}.cpp)
  set(objects ${name}_entry ${fuzzer_PARTS})
  list(TRANSFORM objects REPLACE "(.+)" "${fuzz_folder}/\\1.o")
  list(TRANSFORM fuzzer_LAYERS PREPEND fenceline_)
  list(TRANSFORM fuzzer_LAYERS REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE libraries)
  add_custom_command(OUTPUT ${fuzz_folder}/${name} DEPENDS ${objects} ${fuzzer_LAYERS} VERBATIM
    COMMAND ${FENCELINE_FUZZ_COMPILER} ${fuzz_sanitizers} -Wl,--allow-multiple-definition ${objects} ${libraries}
      ${fuzz_fmt_library} ${SQLITECPP_LIBRARY} ${SQLite3_LIBRARY} ${PUGIXML_LIBRARY} ${ZSTD_LIBRARY} ${LZ4_LIBRARY}
      $<TARGET_FILE:Boost::filesystem> -o ${fuzz_folder}/${name})
  add_custom_target(build_${name} DEPENDS ${fuzz_folder}/${name})
  add_dependencies(fuzzers build_${name})
endfunction()


fenceline_instrument(litmus litmus/*.cpp)
fenceline_instrument(ptx analysis/ptx/*.cpp)
fenceline_fuzzer(litmus_parser_fuzzer PARTS litmus LAYERS support)
fenceline_fuzzer(ptx_parser_fuzzer PARTS ptx LAYERS support)

# The judges are large, so they get coverage alone.
set(fuzz_sanitizers -fsanitize=fuzzer)
fenceline_instrument(model analysis/model/*.cpp)
fenceline_instrument(checker analysis/race/*.cpp analysis/diagnose/*.cpp analysis/checker/*.cpp)
fenceline_fuzzer(judges_fuzzer PARTS model checker LAYERS workflows results runner capture generator analysis litmus support)
