# libFuzzer targets, built from the parsers' sources alone. scripts/fuzz runs them.

add_compile_options(-fsanitize=fuzzer-no-link)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
link_libraries(Boost::headers fmt::fmt nlohmann_json::nlohmann_json
  eofkit::deflate eofkit::blosc eofkit::zstd eofkit::lz4)
add_library(harness OBJECT harness.cpp no_network.cpp)

# Builds fuzz_<name> from <name>.cpp and these files of src/, given without their suffix. Its first inputs are in
# seeds/<name>/. A file that several targets need is compiled once.
function(eofkit_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE harness)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  foreach(source core/box core/messages/phrase core/schema core/text core/url ${ARGN})
    string(REPLACE / _ object ${source})
    if(NOT TARGET ${object})
      add_library(${object} OBJECT ${PROJECT_SOURCE_DIR}/src/${source}.cpp)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE ${object})
  endforeach()
endfunction()

set(codecs io/codecs/checksum io/codecs/chunk_codec io/codecs/decompress)
set(values io/bytes/byte_source io/limits io/stored_type)
set(lines dataset/tables/table dataset/tables/text_lines io/bytes/byte_source io/bytes/local_bytes io/bytes/paths
  io/bytes/posix_file)
set(zarr chunks codecs documents file hierarchy layout schema text type writer)
set(grib array choices describer eccodes file grids/geometry grids/projection grids/rings inventory inventory_json
  message packing periods scan series)
list(TRANSFORM grib PREPEND io/formats/grib/)
list(TRANSFORM zarr PREPEND io/formats/zarr/)
list(APPEND zarr io/bytes/posix_file io/codecs/base64 io/json io/text_array ${codecs} ${values})

eofkit_fuzzer(catalog_records io/catalog/records io/catalog/placed_array io/flat_array io/bytes/posix_file
  core/storage/scratch_file ${codecs} ${values})
eofkit_fuzzer(chunk_filters ${codecs})
eofkit_fuzzer(classic_header io/formats/netcdf/classic_file io/flat_array io/bytes/posix_file core/storage/scratch_file
  ${values})
eofkit_fuzzer(references io/stores/references io/stores/json_members io/stores/templates io/codecs/base64 ${values})
eofkit_fuzzer(grib_inventory ${grib} core/journal core/stop io/json ${values})
eofkit_fuzzer(grib_message io/formats/grib/message io/formats/grib/packing)
eofkit_fuzzer(csv_table dataset/csv/csv_layout ${lines}
  cf/time/written_dates cf/time/time_units cf/time/calendar)
eofkit_fuzzer(remote_texts io/remote/http/aws_settings io/remote/http/messages)
target_link_libraries(fuzz_remote_texts PRIVATE pugixml::pugixml)
eofkit_fuzzer(row_table dataset/tables/row_table ${lines})
eofkit_fuzzer(selections cf/time/months cf/ranges cf/time/time_units cf/time/calendar)
eofkit_fuzzer(sites dataset/tables/sites ${lines})
eofkit_fuzzer(time_units cf/time/time_units cf/time/calendar)
eofkit_fuzzer(zarr_chunks ${zarr})
eofkit_fuzzer(zarr_metadata ${zarr})
eofkit_fuzzer(zip_archive io/stores/zip_directory io/stores/zipped_store ${values})

# Unoptimised code builds far sooner, but this file's parser would take most of a run.
target_compile_options(io_json PRIVATE -O1)
