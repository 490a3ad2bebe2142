# Writes generated/OUTPUT with one `{"relative/path", R"(text)"},` line for each file that matches PATTERN,
# so that the binary carries its data and starts anywhere.
function(fenceline_embed output pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${pattern})
  set(entries "")
  foreach(file IN LISTS files)
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(path ${PROJECT_BINARY_DIR}/generated/${output})
  file(WRITE ${path}.new "${entries}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
endfunction()
