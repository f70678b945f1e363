add_executable(eofkit_program eofkit/launch.cpp eofkit/main.cpp eofkit/command_line.cpp eofkit/console.cpp eofkit/process.cpp)
set_target_properties(eofkit_program PROPERTIES OUTPUT_NAME eofkit)
target_link_libraries(eofkit_program PRIVATE eofkit::eofkit CLI11::CLI11 fmt::fmt)
