# What `cmake --install` installs. The tree can be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A program compiles against every later release, but the structs grow, so it must be built again.
set_target_properties(eofkit PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(EOFKIT_SANITIZE)
  target_link_options(eofkit INTERFACE $<INSTALL_INTERFACE:-fsanitize=address,undefined>)
endif()

# Dependencies are loaded from where the build found them.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET eofkit_program PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib} ${CMAKE_INSTALL_RPATH})
set_property(TARGET eofkit eofkit_program APPEND PROPERTY INSTALL_RPATH ${EOFKIT_MODULE_FOLDERS})
set_property(TARGET eofkit eofkit_program PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
# The build tree is laid out alike. Otherwise CMake pads its run paths with empty entries, which mean the current folder.
if(NOT IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR} AND NOT IS_ABSOLUTE ${CMAKE_INSTALL_BINDIR})
  set_target_properties(eofkit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_lib})
  set_target_properties(eofkit eofkit_program PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()

install(TARGETS eofkit_program)
install(TARGETS eofkit EXPORT eofkit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/eofkit TYPE INCLUDE)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/eofkit)
configure_file(cmake/eofkit-config.cmake.in config/eofkit-config.cmake @ONLY)
write_basic_package_version_file(config/eofkit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/config/ DESTINATION ${config_folder})
install(EXPORT eofkit NAMESPACE eofkit:: FILE eofkit-targets.cmake DESTINATION ${config_folder})

install(FILES README.md CHANGELOG.md CITATION.cff LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(TARGET eofkit_manual)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  set(share ${CMAKE_INSTALL_DATAROOTDIR})
  install(DIRECTORY ${manual}/man1 TYPE MAN)
  install(FILES ${manual}/eofkit.bash DESTINATION ${share}/bash-completion/completions RENAME eofkit)
  install(FILES ${manual}/eofkit.zsh DESTINATION ${share}/zsh/site-functions RENAME _eofkit)
  install(FILES ${manual}/eofkit.fish DESTINATION ${share}/fish/vendor_completions.d)
endif()

# The job scripts, to be copied and edited. They run the eofkit on PATH. The comparison with Spark needs the checkout.
file(READ slurm/site.sh site)
string(REPLACE "$checkout/build/bin/eofkit" eofkit site "${site}")
file(WRITE ${PROJECT_BINARY_DIR}/slurm/site.sh "${site}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS slurm/site.sh)
install(
  PROGRAMS ${PROJECT_BINARY_DIR}/slurm/site.sh slurm/common.sh slurm/eof.sbatch slurm/rechunk.sbatch
    slurm/strong-scaling.sbatch slurm/weak-scaling.sbatch
  DESTINATION ${CMAKE_INSTALL_DATADIR}/eofkit/slurm)
install(FILES slurm/tables.py DESTINATION ${CMAKE_INSTALL_DATADIR}/eofkit/slurm)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/DebianPackage.cmake)
endif()
