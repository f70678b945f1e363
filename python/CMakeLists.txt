# The compiled parts of the Python package. They lie beside its modules, and share one library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
# The ABI is stable if wheel.py-api asks for that. The domain keeps nanobind's state from modules with another libstdc++.
nanobind_add_module(_core STABLE_ABI NB_DOMAIN eofkit NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_core PRIVATE eofkit_internals)
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
  endif()
endforeach()

# The programs' paths are absolute, or relative to the package.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
if(EOFKIT_IN_PREFIX)
  set(prefix ../../../..)
  set(program ${prefix}/bin/eofkit)
  set(mpiexec ${prefix}/bin/mpiexec)
  set_property(TARGET _core PROPERTY INSTALL_RPATH $ORIGIN/${prefix}/lib)
  install(TARGETS _core DESTINATION eofkit)
else()
  set(program eofkit)
  set(mpiexec ${MPIEXEC_EXECUTABLE})
  set_property(TARGET _core eofkit eofkit_program PROPERTY INSTALL_RPATH $ORIGIN ${CMAKE_INSTALL_RPATH} ${EOFKIT_MODULE_FOLDERS})
  set_property(TARGET _core eofkit eofkit_program PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core eofkit eofkit_program DESTINATION eofkit)
endif()
set_property(SOURCE bindings/mpi.cpp PROPERTY COMPILE_DEFINITIONS EOFKIT_PROGRAM="${program}" EOFKIT_MPIEXEC="${mpiexec}")

include(stub/Stub.cmake)
