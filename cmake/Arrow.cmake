# Defines eofkit::arrow, from a pyarrow wheel or else from an installation of Apache Arrow. A wheel's libraries
# and licences are listed in EOFKIT_ARROW_FILES, to be installed with eofkit.
set(EOFKIT_PYARROW "" CACHE PATH "The folder that a pyarrow wheel is installed in. Empty looks for scripts/install-arrow's.")

set(wheel ${EOFKIT_PYARROW})
if(NOT wheel)
  set(cache $ENV{XDG_CACHE_HOME})
  if(NOT cache)
    set(cache $ENV{HOME}/.cache)
  endif()
  set(requirements ${CMAKE_CURRENT_LIST_DIR}/arrow-requirements.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${requirements})
  file(SHA256 ${requirements} pin)
  string(SUBSTRING ${pin} 0 12 pin)
  set(wheel ${cache}/eofkit/arrow-${pin})
endif()

add_library(eofkit::arrow INTERFACE IMPORTED)
file(GLOB libraries ${wheel}/pyarrow/libparquet.so.* ${wheel}/pyarrow/libarrow.so.*)
if(libraries AND (EOFKIT_PYARROW OR NOT Parquet_ROOT))
  target_include_directories(eofkit::arrow INTERFACE ${wheel}/pyarrow/include)
  target_link_libraries(eofkit::arrow INTERFACE ${libraries})
  file(GLOB_RECURSE licences ${wheel}/pyarrow-*.dist-info/LICENSE.txt ${wheel}/pyarrow-*.dist-info/NOTICE.txt)
  set(EOFKIT_ARROW_FILES ${libraries} ${licences})
  return()
endif()

find_package(Parquet CONFIG QUIET)
if(NOT Parquet_FOUND)
  message(FATAL_ERROR "Apache Arrow was not found. Run scripts/install-arrow, set Parquet_ROOT or EOFKIT_PYARROW, "
    "or build without Parquet and CSV tables: -DEOFKIT_ARROW=OFF.")
endif()
target_link_libraries(eofkit::arrow INTERFACE Parquet::parquet_shared Arrow::arrow_shared)
