find_package(GTest REQUIRED)

add_executable(eofkit_tests
  support/main.cpp
  support/fixtures.cpp
  support/reference.cpp
  core/box_test.cpp
  core/phrase_test.cpp
  cf/meaning_test.cpp
  cf/time_test.cpp
  dataset/catalog_test.cpp
  dataset/table_test.cpp
  load/cropping_test.cpp
  load/plan_test.cpp
  load/rechunking_test.cpp
  parallel/parallel_test.cpp
  io/io_test.cpp
  regrid/meshes.cpp
  regrid/conservative_test.cpp
  regrid/interpolation_test.cpp
  regrid/point_tree_test.cpp
  runtime/memory_plan_test.cpp
  linalg/kernels_test.cpp
  linalg/sliding_sums_test.cpp
  linalg/fourier_test.cpp
  matrix/mapped_operator_test.cpp
  matrix/split_rows_test.cpp
  methods/coupled_test.cpp
  solve/methods_test.cpp
  solve/svd_test.cpp
  commands/dynamics_test.cpp
  commands/eof_test.cpp
)
target_include_directories(eofkit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eofkit_tests PRIVATE eofkit_internals eofkit::netcdf HDF5::HDF5 LAPACK::LAPACK GTest::gtest)
target_compile_options(eofkit_tests PRIVATE -O1)  # The tests' own code need not be fast, and builds far sooner.

# Never built here. It gives clang-tidy a compile command for each of the fuzzers' sources.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE eofkit_internals)

# Open MPI's switches for root and for more ranks than cores. Other launchers ignore them.
set(launch_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OPENBLAS_NUM_THREADS=1)

# The time limit turns a deadlock into a failure.
function(eofkit_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 2400 ENVIRONMENT "${launch_environment}")
endfunction()

# Suites whose names start with "Ranks" are collective.
eofkit_test(serial eofkit_tests --gtest_filter=-Ranks*)
foreach(ranks 1 2 3 5)
  eofkit_test(ranks_${ranks}
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:eofkit_tests> --gtest_filter=Ranks*)
endforeach()

set(EOFKIT_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest-xdist, netCDF4, h5py and xarray")
eofkit_test(program
  ${CMAKE_COMMAND} -E env EOFKIT=$<TARGET_FILE:eofkit_program> MPIEXEC=${MPIEXEC_EXECUTABLE}
  ${EOFKIT_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider -n 2 ${CMAKE_CURRENT_SOURCE_DIR}/program)

# Never built here either: tests/install builds it against the installed library.
add_library(consumer_source OBJECT EXCLUDE_FROM_ALL install/consumer/main.cpp)
target_link_libraries(consumer_source PRIVATE eofkit::eofkit)

# The consumer is linked as this build's own programs are.
list(TRANSFORM EOFKIT_MODULE_FOLDERS PREPEND -Wl,-rpath, OUTPUT_VARIABLE run_paths)
string(JOIN " " consumer_link_flags ${CMAKE_EXE_LINKER_FLAGS} ${run_paths})
eofkit_test(install
  ${CMAKE_COMMAND} -E env EOFKIT_BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} MPIEXEC=${MPIEXEC_EXECUTABLE}
  CXX=${CMAKE_CXX_COMPILER} LDFLAGS=${consumer_link_flags}
  ${EOFKIT_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/install)
