# Finds every library. Modules on a cluster are found through CMAKE_PREFIX_PATH.

# CMake leaves out of run paths the folders that the compiler searches anyway. With modules, those include all of
# LIBRARY_PATH and the compiler's own libstdc++, which the loader does not search. A sysroot's C library is only for linking.
set(EOFKIT_MODULE_FOLDERS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
list(FILTER EOFKIT_MODULE_FOLDERS EXCLUDE REGEX "^(/usr)?/lib|/stubs$|/sysroot/")
list(APPEND CMAKE_BUILD_RPATH ${EOFKIT_MODULE_FOLDERS})

# Defines eofkit::<name> for a library whose own package files are absent or unreliable.
function(eofkit_import name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER" "LIBRARIES;SUFFIXES")
  find_library(${name}_LIBRARY NAMES ${arg_LIBRARIES} REQUIRED)
  add_library(eofkit::${name} UNKNOWN IMPORTED)
  set_target_properties(eofkit::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
  if(arg_HEADER)
    get_filename_component(folder ${${name}_LIBRARY} DIRECTORY)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER}
      HINTS ${folder} ${folder}/../include PATH_SUFFIXES ${arg_SUFFIXES} REQUIRED)
    target_include_directories(eofkit::${name} INTERFACE ${${name}_INCLUDE_DIR})
  endif()
endfunction()

eofkit_import(deflate LIBRARIES deflate HEADER libdeflate.h)
eofkit_import(blosc LIBRARIES blosc HEADER blosc.h)
eofkit_import(zstd LIBRARIES zstd HEADER zstd.h)
eofkit_import(lz4 LIBRARIES lz4 HEADER lz4.h)
find_package(Boost 1.70 REQUIRED CONFIG)  # Headers only.
find_package(fmt 8 REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # What all versions since 8 have in common is deprecated there.
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
  target_compile_options(fmt::fmt INTERFACE -Wno-deprecated-declarations)
endif()
find_package(nlohmann_json 3 REQUIRED)
find_package(pugixml 1.11 REQUIRED)
find_path(cereal_INCLUDE_DIR cereal/cereal.hpp REQUIRED)
find_path(nanoflann_INCLUDE_DIR nanoflann.hpp REQUIRED)
include_directories(SYSTEM ${cereal_INCLUDE_DIR} ${nanoflann_INCLUDE_DIR})
if(EOFKIT_FUZZ)
  return()  # The parsers need no more.
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 REQUIRED COMPONENTS C CXX)
find_package(Threads REQUIRED)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
# FindHDF5's own verdict is wrong for some installations of HDF5 2.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h EOFKIT_HDF5_IS_PARALLEL)
unset(CMAKE_REQUIRED_INCLUDES)
if(NOT EOFKIT_HDF5_IS_PARALLEL)
  unset(EOFKIT_HDF5_IS_PARALLEL CACHE)
  message(FATAL_ERROR "eofkit needs parallel HDF5, but ${HDF5_C_LIBRARIES} is serial. Set HDF5_ROOT.")
endif()

# Debian's package files for the MPI build of netCDF name the wrong include folder.
eofkit_import(netcdf LIBRARIES netcdf_mpi netcdf HEADER netcdf_par.h SUFFIXES netcdf/mpi/include)
eofkit_import(arpack LIBRARIES arpack HEADER arpack.h SUFFIXES arpack arpack-ng)
# ScaLAPACK's own package file on Debian names a library that does not exist.
eofkit_import(scalapack LIBRARIES scalapack-openmpi scalapack-mpich scalapack mkl_scalapack_lp64)
eofkit_import(isal LIBRARIES isal HEADER isa-l/igzip_lib.h)
eofkit_import(udunits LIBRARIES udunits2 HEADER udunits2.h SUFFIXES udunits2)
eofkit_import(highway LIBRARIES hwy HEADER hwy/highway.h)

# It is loaded by the first GRIB message, and not linked.
if(EOFKIT_GRIB)
  eofkit_import(eccodes LIBRARIES eccodes HEADER eccodes.h)
  file(REAL_PATH ${eccodes_LIBRARY} EOFKIT_ECCODES_LIBRARY)
  if(EOFKIT_IN_PREFIX)  # It lies beside libeofkit.
    cmake_path(GET eccodes_LIBRARY FILENAME EOFKIT_ECCODES_LIBRARY)
  endif()
endif()

if(EOFKIT_CURL)
  # On Debian this name is the build with OpenSSL, whichever has its headers installed. With GnuTLS, each connection
  # would parse and hold its own copy of all certificates.
  find_library(CURL_LIBRARY_RELEASE NAMES libcurl.so.4 curl NAMES_PER_DIR)
  find_package(CURL 7.88 REQUIRED)  # Older ones sign requests wrongly.
endif()

find_package(LAPACK REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)  # 3.3 or later. No request for a version accepts both 3 and 5.
find_package(CLI11 2 REQUIRED)
