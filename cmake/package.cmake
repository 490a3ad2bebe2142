# What `cmake --install` installs, and the .deb and tarball that `cpack` makes of it.
include(GNUInstallDirs)

install(TARGETS fenceline)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME fenceline)
install(FILES packaging/fenceline-config.cmake DESTINATION lib/cmake/fenceline)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC OPTIONAL USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# The program writes its own man page, so a cross build has one only with CMAKE_CROSSCOMPILING_EMULATOR.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(TARGET fenceline POST_BUILD BYPRODUCTS fenceline.1
    COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:fenceline> --man > fenceline.1)
  install(FILES ${PROJECT_BINARY_DIR}/fenceline.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The fenceline developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds ordering faults in GPU code, compilers and hardware")
set(CPACK_PACKAGE_DESCRIPTION "Runs litmus tests on GPUs and judges them by the PTX memory model,\nand checks real kernels for races with no GPU.")
set(CPACK_PACKAGE_FILE_NAME fenceline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1 | libdw1t64")
include(CPack)
