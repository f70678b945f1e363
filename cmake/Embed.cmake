# eofkit_embed(TARGET NAMESPACE::FUNCTION FILE...) gives TARGET a function that returns the files, joined, as a
# std::string_view. The build runs this same file as a script to write its source.

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(path IN LISTS FILES)
    file(READ ${path} digits HEX)
    string(REGEX REPLACE ".." "'\\\\x\\0'," characters "${digits}")
    string(APPEND text "${characters}\n")
  endforeach()
  string(REGEX MATCH "(.+)::(.+)" unused ${FUNCTION})
  file(WRITE ${OUTPUT} "#include <string_view>
namespace ${CMAKE_MATCH_1} {
std::string_view ${CMAKE_MATCH_2}() {
  static const char text[] = {${text}};
  return {text, sizeof text};
}
}
")
  return()
endif()

function(eofkit_embed target function)
  string(MAKE_C_IDENTIFIER ${function} name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${ARGN}" -DOUTPUT=${source}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
