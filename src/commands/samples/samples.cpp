#include "commands/samples/samples.hpp"

#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
#include "results/fields/field_layout.hpp"
#include "runtime/command.hpp"

namespace eofkit::commands {
namespace {

struct SamplesRequest {
  const PrepareRequest& field;
  analysis::SampleUse use;
};

struct SamplesSpec {
  spec::Run run;
  spec::Preparation preparation;
  analysis::SampleUse use;
};

SamplesSpec parse_samples(const SamplesRequest& request) {
  spec::Run run = spec::parse_run("prepare", prepare_options(), request.field);
  spec::Preparation preparation = parse_steps(request.field.preparation, run);
  return {std::move(run), std::move(preparation), request.use};
}

/// Leaves the array's variable only its grid, and returns the dimensions that it loses, with time first.
Samples::Dimensions take_sample_dimensions(results::FieldArray& array) {
  Samples::Dimensions taken;
  for (const Index axis : {0, 1}) {
    const Index position = std::ranges::find(array.axes, axis) - array.axes.begin();
    if (position == std::ssize(array.axes)) continue;
    taken.emplace_back(array.variable.dimensions[position], array.shape[axis]);
    array.variable.dimensions = without(array.variable.dimensions, position);
    array.variable.shape = without(array.variable.shape, position);
    array.axes = without(array.axes, position);
  }
  return taken;
}

Samples run_samples(const parallel::Communicator& comm, const SamplesSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  analysis::PreparedField field(context, request.preparation);
  std::vector<results::FieldToWrite> fields;
  for (Index i = 0; i < field.size(); ++i) fields.push_back({&field.source(i).source(), &field.written(i)});
  results::FieldLayout layout(comm, fields);
  const std::vector<results::FieldArray> arrays = layout.arrays;

  Samples samples{.entries = sorted_distinct(arrays[0].entry_of_sample)};
  for (results::FieldArray& array : layout.arrays) {
    samples.sample_dimensions = take_sample_dimensions(array);
    samples.variables.push_back(array.variable);
  }
  results::RootWriter writer(comm, context.output(), io::create_netcdf4,
                             [&] { return layout.contents(field.provenance()); });
  layout.write_grids(comm, writer);
  writer.close();
  samples.sources = analysis::plan_samples(field, arrays, request.use);
  field.commit();
  return samples;
}

}  // namespace

Samples open_samples(const PrepareRequest& request, analysis::SampleUse use, const Observer& observer) {
  return runtime::run_command(MPI_COMM_SELF, SamplesRequest{request, use}, observer, parse_samples,
                              run_samples);
}

}  // namespace eofkit::commands
