# The stubs, in which editors and type checkers find each keyword. Their writer must run where it is built.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
set(package ${PROJECT_SOURCE_DIR}/python/eofkit)
set(stub ${CMAKE_CURRENT_BINARY_DIR}/_commands.pyi)
set(spark_stub ${CMAKE_CURRENT_BINARY_DIR}/spark.pyi)
add_custom_command(OUTPUT ${stub} ${spark_stub}
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/write_stub.py $<TARGET_FILE_DIR:_core> ${package} ${stub}
          ${spark_stub}
  DEPENDS _core eofkit ${CMAKE_CURRENT_LIST_DIR}/write_stub.py ${package}/_commands.py ${package}/_signatures.py
          ${package}/spark/_eof.py ${package}/spark/_keywords.py
  VERBATIM)
add_custom_target(eofkit_stub ALL DEPENDS ${stub})
install(FILES ${stub} DESTINATION eofkit)
install(FILES ${spark_stub} DESTINATION eofkit/spark RENAME __init__.pyi)
