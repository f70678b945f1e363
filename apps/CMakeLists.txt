add_compile_options($<$<CONFIG:Release>:-O1>)  # Nothing here need be fast, and it builds sooner.

add_library(eofkit_command_line OBJECT eofkit/command_line.cpp)
target_include_directories(eofkit_command_line INTERFACE eofkit)
target_link_libraries(eofkit_command_line PUBLIC eofkit::eofkit CLI11::CLI11 fmt::fmt)

add_executable(eofkit_program eofkit/launch.cpp eofkit/main.cpp eofkit/console.cpp eofkit/process.cpp)
set_target_properties(eofkit_program PROPERTIES OUTPUT_NAME eofkit)
target_link_libraries(eofkit_program PRIVATE eofkit_command_line)
if(TARGET eofkit_arrow)
  add_dependencies(eofkit_program eofkit_arrow)
endif()

# The manual's generator must run where it is built.
if((EOFKIT_IN_PREFIX OR NOT SKBUILD) AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(manual)
endif()
