// Each command's options. The command line, man pages, completion, Python's keywords and provenance follow.

#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit {

using namespace spec;  // NOLINT(google-build-using-namespace): the tables are written in its words.

std::span<const Option<EofRequest>> eof_options() {
  using R = EofRequest;
  static const auto table =
      Table<R>()
          .add(&R::input, input_options())
          .under("Output")
          .add("o,output", "FILE", &R::output,
               "CF NetCDF-4; or U, S and V (.h5), tables (.parquet) or the series (.csv)")
          .add("report", "FILE.html", &R::report, "Also write a page of maps, series and the spectrum")
          .add(&R::preparation, preparation_options())
          .add(weights_option<R>("Preparing"))
          .under("Preparing")
          .add("balance", "", &R::balance, "Give each of several variables a total variance of 1")
          .add(&R::svd, solver_options())
          .under("Waves")
          .add("hilbert", "", &R::hilbert, "Complex EOFs of the analytic signal, for what travels")
          .add("pad", "", &R::pad, "Soften the ends of that transform, which otherwise wraps around")
          .add("embed", "L[,STEP]", &R::embed, "Extended EOFs of L lagged copies, STEP samples apart")
          .under("Interpreting")
          .add("rotate", "", &R::rotation, "Rotate the modes to simple structure")
          .add("sign", "LAT,LON:+|-", &R::sign, "The sign of mode 1 at a place")
          .add("maps", "unit,correlation", &R::maps, "Also write eof_unit, eof_correlation or both")
          .add("effective-samples", "N", &R::effective_samples,
               "For North's rule; by default from each mode's autocorrelation")
          .add("bootstrap", "N", &R::bootstrap, "95% intervals for the eigenvalues, from N block resamples")
          .add("block", "N", &R::block, "The samples in each block; by default from the series' memory")
          .add("seed", "N", &R::seed, "The seed of the resamples")
          .add(scenario_options<R>())
          .add(&R::checkpoints, checkpoint_options())
          .add(&R::input, mpi_io_options())
          .add(running_options<R>());
  return table.options;
}

std::span<const Option<ProjectRequest>> project_options() {
  using R = ProjectRequest;
  static const auto table =
      Table<R>()
          .add(&R::input, input_options())
          .under("Output")
          .add("o,output", "FILE", &R::output, "CF NetCDF-4 (.nc), CSV (.csv) or Parquet (.parquet)")
          .add("report", "FILE.html", &R::report, "Also write a page of the saved and the new patterns")
          .under("Projecting")
          .add("side", "", &R::side, "Which field of coupled modes the data stands for")
          .add("convert", "[VAR=]FACTOR[,OFFSET]", &R::conversions,
               "To the saved units, where those do not settle it; repeatable")
          .add("climatology", "", &R::climatology, "Whose mean, climatology and trend are removed")
          .add("base", "A:B", &R::base, "The period of its own climatology; by default the saved one")
          .add("regrid", "", &R::regrid, "Take data on any other grid onto the saved one")
          .add(&R::regrid_options, regrid_options("Projecting", "auto is the saved one, or else bilinear"))
          .add(&R::input, mpi_io_options())
          .add(running_options<R>());
  return table.options;
}

std::span<const Option<ReconstructRequest>> reconstruct_options() {
  using R = ReconstructRequest;
  static const auto table =
      Table<R>()
          .under("Output")
          .add("o,output", "FILE", &R::output, "CF NetCDF-4")
          .add<ModeCount>("k,modes", "N|all", &R::count, "How many of the leading modes; by default all")
          .add("only", "N,N,...", &R::only, "Just these modes, such as one pair: 3,4 or 1,5:8")
          .add("side", "", &R::side, "Which field of coupled modes to rebuild")
          .add("time", "A:B", &R::time, "Only this period: 1997:1998")
          .add("anomalies", "", &R::anomalies, "Leave out the mean, climatology, band mean and trend")
          .add(stats_option<R>())
          .add(&R::budget, memory_option())
          .add(threads_option<R>());
  return table.options;
}

std::span<const Option<ReportRequest>> report_options() {
  using R = ReportRequest;
  static const auto table =
      Table<R>()
          .under("Output")
          .add("o,output", "FILE.html", &R::output, "One page, which opens without a network")
          .add<ModeCount>("k,modes", "N|all", &R::count,
                          "How many of the leading modes to draw, up to 100; by default 10")
          .add(&R::budget, memory_option());
  return table.options;
}

std::span<const Option<InfoRequest>> info_options() {
  using R = InfoRequest;
  static const auto table = Table<R>()
                                .add(&R::input, input_options())
                                .under("Output")
                                .add("json", "", &R::json, "Print JSON, for scripts")
                                .add(&R::budget, memory_option());
  return table.options;
}

std::span<const Option<CatalogRequest>> catalog_options() {
  using R = CatalogRequest;
  static const auto table =
      Table<R>()
          .under("Output")
          .add("o,output", "FILE.json", &R::output, "The catalog; one that exists is brought up to date")
          .add(stats_option<R>())
          .add(&R::budget, memory_option())
          .add(threads_option<R>());
  return table.options;
}

std::span<const Option<RechunkRequest>> rechunk_options() {
  using R = RechunkRequest;
  static const auto table =
      Table<R>()
          .add(&R::input, input_options())
          .under("Output")
          .add("o,output", "FILE", &R::output, "NetCDF-4 (.nc), HDF5 (.h5) or Zarr (.zarr)")
          .add("chunks", "DIM=N,...|eof", &R::chunks, "The new layout; -1 and dimensions not named are whole")
          .add("codec", "NAME[:LEVEL]", &R::codec, "none or deflate, and for Zarr also zstd or blosc")
          .add("zarr-format", "2|3", &R::zarr_format, "The version of a Zarr store")
          .add(&R::checkpoints, checkpoint_options())
          .add(running_options<R>());
  return table.options;
}

std::span<const Option<PrepareRequest>> prepare_options() {
  using R = PrepareRequest;
  static const auto table = Table<R>()
                                .add(&R::input, input_options())
                                .under("Output")
                                .add("o,output", "FILE", &R::output, "CF NetCDF-4 (.nc) or Zarr (.zarr)")
                                .add(&R::preparation, preparation_options())
                                .add(running_options<R>());
  return table.options;
}

std::span<const Option<ExtractRequest>> extract_options() {
  using R = ExtractRequest;
  static const auto table =
      Table<R>()
          .add(&R::input, input_options())
          .under("Series")
          .add("at", "LAT,LON", &R::places, "At the nearest valid point; repeatable")
          .add("stations", "FILE.csv", &R::stations, "The same for a table with name,lat,lon")
          .add("mean", "", &R::mean, "The weighted mean of the selection")
          .add(weights_option<R>("Series"))
          .add(&R::preparation, preparation_options())
          .under("Output")
          .add("o,output", "FILE", &R::output, "CSV (.csv), Parquet (.parquet) or CF NetCDF-4 (.nc)")
          .add(running_options<R>());
  return table.options;
}

std::span<const Option<StatsRequest>> stats_options() {
  using R = StatsRequest;
  static const auto table = Table<R>()
                                .add(&R::input, input_options())
                                .under("Output")
                                .add("o,output", "FILE", &R::output, "CF NetCDF-4")
                                .add("by", "", &R::by, "Statistics for each group of samples")
                                .add(&R::preparation, preparation_options())
                                .add(running_options<R>());
  return table.options;
}

std::span<const Option<SynthRequest>> synth_options() {
  using R = SynthRequest;
  static const auto table =
      Table<R>()
          .under("Output")
          .add("o,output", "FILE", &R::output, "A CF field, or a bare matrix if it ends in .h5")
          .add("format", "", &R::format, "The file format")
          .add("type", "", &R::type, "How values are stored; int16 is packed")
          .add<NamedSizes<&R::chunks>>("chunks", "AXIS=N,...", &R::chunks,
                                       "Chunk sizes; other axes are whole")
          .add("deflate", "LEVEL", &R::deflate, "Compress with shuffle and deflate, from 1 to 9")
          .under("Field")
          .add<NamedSizes<&R::shape>>("shape", "AXIS=N,...", &R::shape,
                                      "The sizes of time, depth, lat and lon")
          .add<ModeCount>("k,modes", "N|all", &R::modes, "How many modes to plant")
          .add("decay", "X", &R::decay, "Eigenvalue i is i to the power of -X")
          .add("noise", "X", &R::noise, "The standard deviation of added white noise")
          .add("land", "F", &R::land, "The fraction of points that are always missing")
          .add("seed", "N", &R::seed, "The seed of the noise")
          .add(&R::budget, memory_option());
  return table.options;
}

}  // namespace eofkit
