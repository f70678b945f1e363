# The compiled parts of the Python package. They lie beside its modules, and share one library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE eofkit_internals)
target_compile_definitions(_core PRIVATE EOFKIT_MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_compile_options(nanobind-static PRIVATE -w)

set_property(TARGET _core eofkit eofkit_program PROPERTY INSTALL_RPATH $ORIGIN ${CMAKE_INSTALL_RPATH} ${EOFKIT_MODULE_FOLDERS})
set_property(TARGET _core eofkit eofkit_program PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core eofkit eofkit_program DESTINATION eofkit)

include(stub/Stub.cmake)
