add_library(eofkit
  core/box.cpp
  core/journal.cpp
  core/page_buffer.cpp
  core/point_set.cpp
  core/schema.cpp
  core/text.cpp
  core/version.cpp
  parallel/collective_call.cpp
  parallel/communicator.cpp
  parallel/mailbox.cpp
  parallel/resources.cpp
  parallel/thread_pool.cpp
  cf/axes.cpp
  cf/calendar.cpp
  cf/cell_geometry.cpp
  cf/encoding.cpp
  cf/ranges.cpp
  cf/roles.cpp
  cf/sphere.cpp
  cf/time_units.cpp
  plan/ownership.cpp
  plan/schedule.cpp
  plan/tiling.cpp
  storage/checksum.cpp
  storage/chunk_codec.cpp
  storage/classic_file.cpp
  storage/decompress.cpp
  storage/file.cpp
  storage/flat_array.cpp
  storage/folder_store.cpp
  storage/hdf5_array.cpp
  storage/hdf5_attributes.cpp
  storage/hdf5_calls.cpp
  storage/hdf5_file.cpp
  storage/hdf5_schema.cpp
  storage/hdf5_text.cpp
  storage/hdf5_writer.cpp
  storage/json.cpp
  storage/limits.cpp
  storage/netcdf_writer.cpp
  storage/posix_file.cpp
  storage/staged_file.cpp
  storage/stored_type.cpp
  storage/text_array.cpp
  storage/zarr_array.cpp
  storage/zarr_chunks.cpp
  storage/zarr_codecs.cpp
  storage/zarr_file.cpp
  storage/zarr_hierarchy.cpp
  storage/zarr_layout.cpp
  storage/zarr_schema.cpp
  storage/zarr_text.cpp
  storage/zarr_type.cpp
  dataset/cell_factors.cpp
  dataset/cell_values.cpp
  dataset/derived_sizes.cpp
  dataset/field.cpp
  dataset/file_times.cpp
  dataset/grid.cpp
  dataset/halos.cpp
  dataset/inputs.cpp
  dataset/landmarks.cpp
  dataset/point_weights.cpp
  dataset/row_places.cpp
  dataset/row_table.cpp
  dataset/sample_selection.cpp
  dataset/selection.cpp
  dataset/stated_sizes.cpp
  dataset/text_lines.cpp
  dataset/timeline.cpp
  dataset/values.cpp
  dataset/weight_recipe.cpp
  dataset/views/borrowed.cpp
  dataset/views/extra_axes.cpp
  dataset/views/gathered.cpp
  dataset/views/geography.cpp
  dataset/views/presented.cpp
  dataset/views/stations.cpp
  dataset/views/time_axes.cpp
  dataset/views/view.cpp
  read/distribute.cpp
  read/load.cpp
  read/open_arrays.cpp
  read/probe.cpp
  read/row_store.cpp
  read/tile_reader.cpp
  linalg/blas.cpp
  linalg/block_cyclic.cpp
  linalg/dense.cpp
  linalg/distributed.cpp
  linalg/factorise.cpp
  linalg/kernels.cpp
  linalg/small_svd.cpp
  linalg/tall_qr.cpp
  matrix/operator.cpp
  prepare/series.cpp
  solve/arpack.cpp
  solve/block.cpp
  solve/cost_model.cpp
  solve/dispatcher.cpp
  solve/driver.cpp
  solve/finish.cpp
  solve/gram.cpp
  solve/gram_sum.cpp
  solve/krylov_basis.cpp
  solve/missed_copies.cpp
  solve/randomized.cpp
  solve/root_driven.cpp
  solve/rounded_gram.cpp
  modes/modes.cpp
  modes/sampling_error.cpp
  modes/sign.cpp
  output/description.cpp
  output/hdf5_matrices.cpp
  output/map_axes.cpp
  output/netcdf_modes.cpp
  output/root_writer.cpp
  output/sample_axes.cpp
  output/stats_file.cpp
  workflow/eof.cpp
  workflow/explain.cpp
  workflow/info.cpp
  workflow/option_table.cpp
  workflow/planted_field.cpp
  workflow/prepared_field.cpp
  workflow/svd.cpp
  workflow/synth.cpp
)
add_library(eofkit::eofkit ALIAS eofkit)

target_include_directories(eofkit PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(eofkit PUBLIC cxx_std_20)
target_link_libraries(eofkit
  PUBLIC MPI::MPI_CXX
  PRIVATE
    eofkit::netcdf HDF5::HDF5 eofkit::deflate eofkit::blosc eofkit::zstd eofkit::lz4
    eofkit::arpack eofkit::scalapack LAPACK::LAPACK Eigen3::Eigen eofkit::highway
    Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
)
target_compile_definitions(eofkit PRIVATE EOFKIT_VERSION="${PROJECT_VERSION}")
# ISO C++ mode would otherwise keep the kernels' scalar tails from using fused multiply-adds.
set_source_files_properties(linalg/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# The private headers too, for tests and benchmarks.
add_library(eofkit_internals INTERFACE)
target_include_directories(eofkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eofkit_internals INTERFACE eofkit fmt::fmt)
