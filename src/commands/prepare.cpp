#include "eofkit/prepare.hpp"

#include "analysis/prepared/field_writer.hpp"
#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
#include "results/fields/field_file.hpp"
#include "runtime/command.hpp"

namespace eofkit {
namespace {

struct PrepareSpec {
  spec::Run run;
  spec::Preparation preparation;
};

PrepareSpec parse_prepare(const PrepareRequest& request) {
  PrepareSpec spec{spec::parse_run("prepare", prepare_options(), request)};
  spec.run.require_output("field.nc");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json", ".grib", ".grib2", ".grb", ".zip"},
                         "the field is written as NetCDF or Zarr. End the name in .nc or .zarr.");
  spec.preparation = commands::parse_steps(request.preparation, spec.run);
  return spec;
}

PrepareResult run_prepare(const parallel::Communicator& comm, const PrepareSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  analysis::PreparedField field(context, request.preparation);
  std::vector<results::FieldToWrite> variables;
  for (Index i = 0; i < field.size(); ++i)
    variables.push_back({&field.source(i).source(), &field.written(i)});
  results::FieldLayout layout(comm, variables);

  PrepareResult result;
  std::vector<analysis::FieldWriter> writers;
  for (Index i = 0; i < field.size(); ++i) {
    const Variable& variable = layout.arrays[i].variable;
    writers.emplace_back(field, i, layout.arrays[i], io::has_zarr_suffix(request.run.output));
    result.description +=
        fmt::format("{} {} as {}\n", variable.name, describe_shape(variable), name_of(variable.type));
    if (request.run.explain) result.description += writers.back().explain();
  }
  if (request.run.explain) return result;

  results::FieldFile file(comm, context.output(), layout, field.provenance());
  journal.end_phase("open");
  const analysis::SlabSink sink = {file.writers(), std::bind_front(&results::FieldFile::write, &file)};
  for (analysis::FieldWriter& writer : writers) writer.write(sink);
  file.close();
  field.commit();
  return result;
}

}  // namespace

PrepareResult prepare(MPI_Comm comm, const PrepareRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_prepare, run_prepare);
}

}  // namespace eofkit
