# What CPack needs to make the .deb. scripts/package runs it.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The eofkit contributors")
set(CPACK_PACKAGE_DESCRIPTION
"eofkit computes the leading empirical orthogonal functions (principal
components) of ocean and atmosphere fields in NetCDF, HDF5 or Zarr files,
alone or under MPI. It masks land, removes the climatology, weights by area
or volume, and streams what does not fit in memory.

This package holds the program, and the C++ library with its headers.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/eofkit-arrow)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Open MPI needs its daemon even for one rank. OpenBLAS is linked by name, so it is found with the other libraries.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, ca-certificates, tzdata")
if(EOFKIT_GRIB)  # It is loaded, and not linked.
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libeccodes0")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libopenmpi-dev, python3")

include(CPack)
