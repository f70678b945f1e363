file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX ^io/arrow/module/)
add_library(eofkit SHARED ${sources})
add_library(eofkit::eofkit ALIAS eofkit)

# A folder's sources are compiled as one unit, so its headers and templates are compiled once. Names that are
# private to a file must then differ within a folder.
set_target_properties(eofkit PROPERTIES UNITY_BUILD ${EOFKIT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
if(EOFKIT_UNITY_BUILD)  # Without it, each file shows that it includes what it needs.
  target_precompile_headers(eofkit PRIVATE
    <algorithm> <array> <atomic> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <numeric>
    <optional> <set> <span> <string> <thread> <variant> <vector> core/schema.hpp core/text.hpp parallel/communicator.hpp)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
eofkit_embed(eofkit eofkit::html::page_template results/report/page/page.html)
eofkit_embed(eofkit eofkit::html::page_style results/report/page/page.css)
eofkit_embed(eofkit eofkit::html::page_coastlines results/report/page/coastlines.txt)
set(page_scripts elements numbers data colours figure views cells lookup stipple map section charts periods power patterns
  players kinds/modes kinds/projection kinds/regression kinds/coupled kinds/complex kinds/pop kinds/embed kinds/lfca main)
list(TRANSFORM page_scripts REPLACE ".+" "results/report/page/\\0.js")
eofkit_embed(eofkit eofkit::html::page_script ${page_scripts})

target_include_directories(eofkit
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(eofkit PUBLIC cxx_std_20)
target_link_libraries(eofkit
  PUBLIC MPI::MPI_CXX
  PRIVATE
    eofkit::netcdf HDF5::HDF5 eofkit::deflate eofkit::isal eofkit::blosc eofkit::zstd eofkit::lz4
    eofkit::arpack eofkit::scalapack LAPACK::LAPACK Eigen3::Eigen eofkit::highway eofkit::udunits pugixml::pugixml
    Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
)
target_compile_definitions(eofkit PRIVATE EOFKIT_VERSION="${PROJECT_VERSION}")
if(EOFKIT_CURL)
  target_link_libraries(eofkit PRIVATE CURL::libcurl)
  set_property(SOURCE io/remote/http/transport.cpp PROPERTY COMPILE_DEFINITIONS EOFKIT_CURL)
  set_property(SOURCE io/remote/http/transport.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endif()
set_source_files_properties(core/installation.cpp PROPERTIES
  COMPILE_DEFINITIONS $<$<BOOL:${EOFKIT_IN_PREFIX}>:EOFKIT_IN_PREFIX> SKIP_PRECOMPILE_HEADERS ON)
# Calls within the library are inlined and bound as in a static one.
target_compile_options(eofkit PRIVATE -fno-semantic-interposition)
target_link_options(eofkit PRIVATE LINKER:-Bsymbolic-functions)
# ISO C++ mode would otherwise keep the kernels' scalar tails from using fused multiply-adds.
set_source_files_properties(linalg/kernels/kernels.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast SKIP_PRECOMPILE_HEADERS ON)
# Its square roots would otherwise keep the loop from being vectorised.
set_source_files_properties(linalg/polar.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
if(EOFKIT_GRIB)
  set_source_files_properties(io/formats/grib/eccodes.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    INCLUDE_DIRECTORIES ${eccodes_INCLUDE_DIR} COMPILE_DEFINITIONS EOFKIT_ECCODES_LIBRARY="${EOFKIT_ECCODES_LIBRARY}")
endif()

# The private headers too, for tests and benchmarks.
add_library(eofkit_internals INTERFACE)
target_include_directories(eofkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eofkit_internals INTERFACE eofkit Boost::headers fmt::fmt)

set(arrow_module "")
if(EOFKIT_ARROW)
  add_subdirectory(io/arrow/module)
  set(arrow_module eofkit-arrow/libeofkit_arrow.so)
endif()
set_source_files_properties(io/arrow/arrow.cpp PROPERTIES
  COMPILE_DEFINITIONS EOFKIT_ARROW_MODULE="${arrow_module}" SKIP_PRECOMPILE_HEADERS ON)
