#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit {
namespace {

/// Those of both commands, around the command's `own`.
template <class R>
spec::Table<R> options_on_pcs(const spec::Table<R>& own) {
  using D = DynamicsRequest;
  spec::Table<SvdOptions> solving = spec::solver_options();
  std::erase_if(solving.options, [](const auto& option) { return option.name == "variance"; });
  for (Option<SvdOptions>& option : solving.options) {
    if (option.name == "modes") option.help = "How many modes to keep; by default one for each PC";
    if (option.name == "solver") option.help = "How the PCs are found";
  }
  return spec::inherited<R>(
             spec::Table<D>()
                 .add(&D::input, spec::input_options())
                 .under("Output")
                 .add("o,output", "FILE", &D::output, "CF NetCDF-4, or the series (.csv or .parquet)")
                 .add("report", "FILE.html", &D::report, "Also write a page of maps and series")
                 .add(&D::preparation, spec::preparation_options())
                 .add(spec::weights_option<D>("Preparing"))
                 .under("Preparing")
                 .add("balance", "", &D::balance, "Give each of several variables a total variance of 1")
                 .under("Solving")
                 .add("pcs", "P", &D::pcs, "How many PCs stand for the field; required"))
      .add(own)
      .add(spec::inherited<R>(spec::Table<D>()
                                  .add(&D::svd, solving)
                                  .add(spec::scenario_options<D>())
                                  .add(&D::checkpoints, spec::checkpoint_options())
                                  .add(&D::input, spec::mpi_io_options())
                                  .add(spec::running_options<D>())));
}

}  // namespace

std::span<const Option<PopRequest>> pop_options() {
  static const auto table = options_on_pcs(spec::Table<PopRequest>().under("Solving").add(
      "lag", "N", &PopRequest::lag, "Predict the PCs so many steps ahead"));
  return table.options;
}

std::span<const Option<LfcaRequest>> lfca_options() {
  static const auto table = options_on_pcs(spec::Table<LfcaRequest>().under("Solving").add(
      "cutoff", "PERIOD", &LfcaRequest::cutoff, "Longer periods are slow: 120 steps, 90d or 10y; required"));
  return table.options;
}

}  // namespace eofkit
