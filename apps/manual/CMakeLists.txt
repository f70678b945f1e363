add_executable(eofkit_write_manual main.cpp interface.cpp man_page.cpp bash.cpp zsh.cpp fish.cpp)
set_target_properties(eofkit_write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(eofkit_write_manual PRIVATE eofkit_command_line eofkit_internals)
target_compile_options(eofkit_write_manual PRIVATE -O0)  # It builds far sooner.

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(
  OUTPUT ${manual}/man1/eofkit.1 ${manual}/eofkit.bash ${manual}/eofkit.zsh ${manual}/eofkit.fish
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
  # The libraries that it loads never free their start-up allocations.
  COMMAND ${CMAKE_COMMAND} -E env ASAN_OPTIONS=detect_leaks=0 $<TARGET_FILE:eofkit_write_manual> ${manual}
  DEPENDS eofkit_write_manual eofkit
  COMMENT "Writing the man pages and shell completions"
  VERBATIM)
add_custom_target(eofkit_manual ALL DEPENDS ${manual}/man1/eofkit.1)
