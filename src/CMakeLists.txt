add_library(eofkit SHARED
  core/box.cpp
  core/cuts.cpp
  core/journal.cpp
  core/page_buffer.cpp
  core/point_set.cpp
  core/schema.cpp
  core/scratch_file.cpp
  core/stop.cpp
  core/text.cpp
  core/version.cpp
  parallel/collective_call.cpp
  parallel/communicator.cpp
  parallel/mailbox.cpp
  parallel/progress.cpp
  parallel/resources.cpp
  parallel/tasks.cpp
  parallel/thread_pool.cpp
  cf/annual_cycle.cpp
  cf/axes.cpp
  cf/calendar.cpp
  cf/cell_geometry.cpp
  cf/encoding.cpp
  cf/extremes.cpp
  cf/map_projection.cpp
  cf/months.cpp
  cf/ranges.cpp
  cf/roles.cpp
  cf/sphere.cpp
  cf/time_units.cpp
  cf/units.cpp
  plan/ownership.cpp
  plan/rechunking.cpp
  plan/schedule.cpp
  plan/tiling.cpp
  storage/checkpoint_folder.cpp
  storage/checksum.cpp
  storage/chunk_codec.cpp
  storage/chunk_encoder.cpp
  storage/classic_file.cpp
  storage/decompress.cpp
  storage/disk.cpp
  storage/file.cpp
  storage/flat_array.cpp
  storage/folder_store.cpp
  storage/hdf5_array.cpp
  storage/hdf5_attributes.cpp
  storage/hdf5_calls.cpp
  storage/hdf5_file.cpp
  storage/hdf5_links.cpp
  storage/hdf5_schema.cpp
  storage/hdf5_text.cpp
  storage/hdf5_writer.cpp
  storage/json.cpp
  storage/limits.cpp
  storage/loan.cpp
  storage/netcdf_writer.cpp
  storage/posix_file.cpp
  storage/recent_files.cpp
  storage/record_file.cpp
  storage/staged_file.cpp
  storage/stamp.cpp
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
  storage/zarr_writer.cpp
  dataset/cell_factors.cpp
  dataset/cell_values.cpp
  dataset/cutout.cpp
  dataset/derived_sizes.cpp
  dataset/field.cpp
  dataset/file_times.cpp
  dataset/grid.cpp
  dataset/halos.cpp
  dataset/holdings.cpp
  dataset/inputs.cpp
  dataset/landmarks.cpp
  dataset/layers.cpp
  dataset/level_formula.cpp
  dataset/nearest_point.cpp
  dataset/periods.cpp
  dataset/point_weights.cpp
  dataset/regridding.cpp
  dataset/row_places.cpp
  dataset/row_table.cpp
  dataset/sample_groups.cpp
  dataset/sample_selection.cpp
  dataset/sampling.cpp
  dataset/selection.cpp
  dataset/sites.cpp
  dataset/stated_sizes.cpp
  dataset/steps.cpp
  dataset/surface.cpp
  dataset/text_lines.cpp
  dataset/time_repairs.cpp
  dataset/timeline.cpp
  dataset/values.cpp
  dataset/weight_recipe.cpp
  dataset/views/borrowed.cpp
  dataset/views/extra_axes.cpp
  dataset/views/gathered.cpp
  dataset/views/geography.cpp
  dataset/views/presented.cpp
  dataset/views/projected.cpp
  dataset/views/stations.cpp
  dataset/views/time_axes.cpp
  dataset/views/view.cpp
  read/distribute.cpp
  read/feed.cpp
  read/layer_census.cpp
  read/load.cpp
  read/maps.cpp
  read/nearest.cpp
  read/open_arrays.cpp
  read/open_feed.cpp
  read/overflow.cpp
  read/part_reader.cpp
  read/probe.cpp
  read/region_mean.cpp
  read/regridded_maps.cpp
  read/row_store.cpp
  read/scratch_overflow.cpp
  read/screen.cpp
  read/source_overflow.cpp
  read/survey.cpp
  read/tile_reader.cpp
  linalg/blas.cpp
  linalg/block_cyclic.cpp
  linalg/dense.cpp
  linalg/distributed.cpp
  linalg/factorise.cpp
  linalg/kernels.cpp
  linalg/normal_equations.cpp
  linalg/small_svd.cpp
  linalg/tall_matrix.cpp
  linalg/tall_qr.cpp
  matrix/operator.cpp
  prepare/cycle.cpp
  prepare/cycle_guard.cpp
  prepare/gap_filling.cpp
  prepare/gap_pattern.cpp
  prepare/moments.cpp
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
  solve/projection.cpp
  solve/randomized.cpp
  solve/root_driven.cpp
  solve/rounded_gram.cpp
  modes/modes.cpp
  modes/rotation.cpp
  modes/sampling_error.cpp
  modes/sign.cpp
  output/chunk_logs.cpp
  output/chunked_file.cpp
  output/csv_series.cpp
  output/description.cpp
  output/grid_set.cpp
  output/hdf5_matrices.cpp
  output/map_axes.cpp
  output/mode_maps.cpp
  output/netcdf_modes.cpp
  output/netcdf_series.cpp
  output/pc_file.cpp
  output/root_writer.cpp
  output/sample_axes.cpp
  output/saved_modes.cpp
  output/shared_output.cpp
  output/slab_exchange.cpp
  output/statistics_file.cpp
  output/stats_file.cpp
  report/facts.cpp
  report/json.cpp
  report/layers.cpp
  report/layout.cpp
  report/maps.cpp
  report/page.cpp
  report/placed_cells.cpp
  report/ruler.cpp
  report/series.cpp
  report/time_ticks.cpp
  workflow/array_copy.cpp
  workflow/band_means.cpp
  workflow/copy_list.cpp
  workflow/eof.cpp
  workflow/eof_matrix.cpp
  workflow/eof_plan.cpp
  workflow/explain.cpp
  workflow/extract.cpp
  workflow/frame.cpp
  workflow/indices.cpp
  workflow/info.cpp
  workflow/interpretation.cpp
  workflow/job_size.cpp
  workflow/machine.cpp
  workflow/option_table.cpp
  workflow/planted_field.cpp
  workflow/prepared_field.cpp
  workflow/project.cpp
  workflow/rechunk.cpp
  workflow/reconstruct.cpp
  workflow/report.cpp
  workflow/restart.cpp
  workflow/saved_analysis.cpp
  workflow/saved_options.cpp
  workflow/stats.cpp
  workflow/study.cpp
  workflow/subjects.cpp
  workflow/svd.cpp
  workflow/synth.cpp
)
add_library(eofkit::eofkit ALIAS eofkit)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
eofkit_embed(eofkit eofkit::html::page_template report/page/page.html)
eofkit_embed(eofkit eofkit::html::page_style report/page/page.css)
eofkit_embed(eofkit eofkit::html::page_coastlines report/page/coastlines.txt)
set(page_scripts elements numbers data colours figure views cells lookup map section charts main)
list(TRANSFORM page_scripts REPLACE ".+" "report/page/\\0.js")
eofkit_embed(eofkit eofkit::html::page_script ${page_scripts})

target_include_directories(eofkit
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(eofkit PUBLIC cxx_std_20)
target_link_libraries(eofkit
  PUBLIC MPI::MPI_CXX
  PRIVATE
    eofkit::netcdf HDF5::HDF5 eofkit::deflate eofkit::isal eofkit::blosc eofkit::zstd eofkit::lz4
    eofkit::arpack eofkit::scalapack LAPACK::LAPACK Eigen3::Eigen eofkit::highway eofkit::udunits
    Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
)
target_compile_definitions(eofkit PRIVATE EOFKIT_VERSION="${PROJECT_VERSION}")
# Calls within the library are inlined and bound as in a static one.
target_compile_options(eofkit PRIVATE -fno-semantic-interposition)
target_link_options(eofkit PRIVATE LINKER:-Bsymbolic-functions)
# ISO C++ mode would otherwise keep the kernels' scalar tails from using fused multiply-adds.
set_source_files_properties(linalg/kernels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# The private headers too, for tests and benchmarks.
add_library(eofkit_internals INTERFACE)
target_include_directories(eofkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eofkit_internals INTERFACE eofkit fmt::fmt)
