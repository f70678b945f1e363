# The module that links Apache Arrow. It lies in a folder beside the library, with Arrow's own if a wheel gave them.
include(${PROJECT_SOURCE_DIR}/cmake/Arrow.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(eofkit_arrow MODULE ${sources})
target_link_libraries(eofkit_arrow PRIVATE eofkit_internals eofkit::arrow)
set_target_properties(eofkit_arrow PROPERTIES UNITY_BUILD ${EOFKIT_UNITY_BUILD} CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:eofkit>/eofkit-arrow BUILD_WITH_INSTALL_RPATH ON)
if(EOFKIT_IN_PREFIX)
  target_compile_definitions(eofkit_arrow PRIVATE EOFKIT_IN_PREFIX)
endif()

if(EOFKIT_ARROW_FILES)
  set(CMAKE_SKIP_INSTALL_RPATH OFF)  # Even in the Debian package.
  set_target_properties(eofkit_arrow PROPERTIES INSTALL_RPATH $ORIGIN)
  add_custom_command(TARGET eofkit_arrow POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${EOFKIT_ARROW_FILES} $<TARGET_FILE_DIR:eofkit_arrow>)
else()
  set_target_properties(eofkit_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(SKBUILD AND NOT EOFKIT_IN_PREFIX)
  set(destination eofkit/eofkit-arrow)
else()
  include(GNUInstallDirs)
  set(destination ${CMAKE_INSTALL_LIBDIR}/eofkit-arrow)
endif()
install(TARGETS eofkit_arrow DESTINATION ${destination})
install(FILES ${EOFKIT_ARROW_FILES} DESTINATION ${destination})
