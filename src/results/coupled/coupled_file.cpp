#include "results/coupled/coupled_file.hpp"

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "results/modes/prepared_terms.hpp"
#include "results/modes/saved_modes.hpp"
#include "results/series_file.hpp"

namespace eofkit::results {
namespace {

/// One field as it is written.
struct WrittenSide {
  WrittenSide(std::string own, std::string other, const CoupledInput& input,
              const methods::CoupledSide& share, std::span<const Index> samples)
      : name(std::move(own)),
        other_name(std::move(other)),
        modes(share),
        prepared{input.fields, input.sampling, share.parts, input.terms, input.bands, "_" + name, 0, 0,
                 samples},
        timeline(timeline_at(input.sampling.samples(), samples)) {}

  [[nodiscard]] const dataset::Field& source() const { return prepared.fields[0].source; }

  std::string name;
  std::string other_name;
  const methods::CoupledSide& modes;
  PreparedTerms prepared;
  dataset::Timeline timeline;  ///< Of its series.
};

/// Whether the axes of one side's series would tell the other's dates, months and members too.
bool share_dates(const WrittenSide& left, const WrittenSide& right) {
  const dataset::Timeline& a = left.timeline;
  const dataset::Timeline& b = right.timeline;
  const auto is_same = [&](const dataset::Sample& x, const dataset::Sample& y) {
    return x.instant == y.instant && x.middle == y.middle && x.member == y.member &&
           (a.calendar || x.value == y.value);
  };
  return a.calendar == b.calendar && a.members == b.members &&
         std::ranges::equal(a.samples, b.samples, is_same);
}

/// What the sides have in common keeps its name, and the rest gets the side's.
Attributes attributes_of(const CoupledAnalysis& analysis) {
  Attributes attributes = analysis.provenance;
  attributes.erase("variable");
  attributes.set(coupled_version_attribute, ValueType::int32, {coupled_format_version});
  attributes.set("method", analysis.method);
  attributes.set("lag", ValueType::int32, {real(analysis.lag)});
  const auto add = [&](const Attributes& own, const Attributes& other, const char* side) {
    for (Attribute attribute : own) {
      const Attribute* same = other.find(attribute.name);
      if (same == nullptr || same->text != attribute.text || same->numbers != attribute.numbers ||
          is_one_of(attribute.name, {"variable", "weights"}))
        attribute.name += side;
      attributes.set(std::move(attribute));
    }
  };
  add(analysis.left.preparation, analysis.right.preparation, "_left");
  add(analysis.right.preparation, analysis.left.preparation, "_right");
  return attributes;
}

/// Collective. In MCA the weighted heterogeneous pattern is a multiple of the singular vector, and so of the
/// adjoint pattern. This gives that multiple for each mode, from Σ w × adjoint × eof = 1.
std::vector<double> heterogeneous_to_adjoint(const parallel::Communicator& comm,
                                             const methods::CoupledModes& modes,
                                             const methods::CoupledSide& side) {
  std::vector<double> sums(modes.size());
  comm.agree([&] {
    for (const methods::Part& part : side.parts) {
      const auto add_rows = [&](Range rows, linalg::ConstView block) {
        const linalg::ConstView own = block.columns(modes.homogeneous());
        const linalg::ConstView other = block.columns(modes.heterogeneous());
        for (Index j = 0; j < modes.size(); ++j) {
          for (Index i = 0; i < block.rows; ++i)
            sums[j] += part.weights[rows.begin - part.first_row + i] * own(i, j) * other(i, j);
        }
      };
      side.patterns.read({part.first_row, part.first_row + std::ssize(part.points)}, add_rows);
    }
  });
  comm.all_reduce(sums, parallel::Reduce::sum);
  for (double& sum : sums) sum = 1 / sum;
  return sums;
}

/// Collective. The grid of one part, and what lies on it.
void add_coupled_maps(const parallel::Communicator& comm, const methods::CoupledModes& modes,
                      const WrittenSide& side, Index number, const std::vector<double>& adjoint_factors,
                      ResultFile& result) {
  using Own = std::span<const Index>;
  const PreparedTerms& prepared = side.prepared;
  const methods::Part& part = prepared.parts[number];
  const transform::TransformedField& transformed = prepared.fields[number];
  const std::string subject = (prepared.terms.has_scale ? "standardized " : "") + transformed.name();
  const std::string units = prepared.units(number);
  const auto from = [&](Range columns) {
    return [&side, &part, columns](Index j, Own own, std::span<double> values) {
      pick_column(side.modes.patterns, part, columns.begin + j, own, values);
    };
  };
  const auto add = [&](const char* name, const std::string& meaning, const std::string& own_units,
                       ResultFile::Picker pick) -> Attributes& {
    return prepared.add_maps(number, {name, meaning, own_units, {{"mode", modes.size()}}}, std::move(pick),
                             result);
  };
  describe_input(comm, prepared, number,
                 add("eof", fmt::format("regression of {} on pc_{}", subject, side.name), units,
                     from(modes.homogeneous())));
  add("heterogeneous", fmt::format("regression of {} on pc_{}", subject, side.other_name), units,
      from(modes.heterogeneous()));

  const auto pick_adjoint = [adjoint_factors,
                             pick = from(modes.holds_adjoints() ? modes.adjoint() : modes.heterogeneous())](
                                Index j, Own own, std::span<double> values) {
    pick(j, own, values);
    linalg::scale(values, adjoint_factors[j]);
  };
  add("adjoint", fmt::format("factor of weighted {} in pc_{}", subject, side.name),
      prepared.inverse_units(number), pick_adjoint);

  add_term_maps(prepared, number, result);
  const auto pick_shift = [&side, &part](Index /*map*/, Own own, std::span<double> values) {
    std::ranges::transform(own, values.begin(),
                           [&](Index i) { return side.modes.mean_shifts[part.first_row + i]; });
  };
  prepared.add_maps(number, {"pair_mean", "mean of prepared " + subject + " over the paired samples", units},
                    pick_shift, result);
  result.add_grid(transformed.field(), transformed.name(),
                  MapAxes(transformed.field(), Naming({}), {}).places_of(comm, part.points));
}

/// Collective.
void add_side_maps(const parallel::Communicator& comm, const methods::CoupledModes& modes,
                   const WrittenSide& side, ResultFile& result) {
  const std::vector<double> factors = modes.holds_adjoints()
                                          ? std::vector<double>(modes.size(), 1.0)
                                          : heterogeneous_to_adjoint(comm, modes, side.modes);
  for (Index part = 0; part < std::ssize(side.prepared.parts); ++part)
    add_coupled_maps(comm, modes, side, part, factors, result);
}

void add_coupled_spectrum(const methods::CoupledModes& modes, const Dimension& mode, ResultFile& result) {
  result.add_table({"singular_value", "singular value of the covariance", "", {mode}}, modes.singular_values);
  result.add_table({"squared_covariance_fraction", "fraction of the total squared covariance", "1", {mode}},
                   modes.squared_covariance_fractions());
  Attributes& total = result.add_table({"total_squared_covariance", "sum of all squared singular values"},
                                       {modes.squared_covariance});
  if (modes.squared_covariance_error > 0) {
    total.set("standard_error", ValueType::float64, {modes.squared_covariance_error});
    total.set("comment", "This is an estimate from random vectors, and so is squared_covariance_fraction.");
  }
  result.add_table({"correlation", "correlation of pc_left with pc_right", "1", {mode}}, modes.correlations);
  result.add_table({"residual", "relative residual of the mode", "1", {mode}}, modes.residuals);
  const methods::SurrogateTest& test = modes.test;
  if (test.p_values.empty()) return result.reserve("p_value");
  Attributes& attributes = result.add_table(
      {"p_value", "chance of as large a singular value from surrogates", "1", {mode}}, test.p_values);
  for (const auto& [name, count] :
       {std::pair("left_eofs", test.left_eofs), {"right_eofs", test.right_eofs}}) {
    if (count > 0) attributes.set(name, ValueType::int32, {real(count)});
  }
}

void add_side_tables(const WrittenSide& side, const Dimension& mode, ResultFile& result) {
  const std::string& suffix = side.prepared.side;
  result.add_series({"pc" + suffix, "series of the " + side.name + " field, with unit variance", "1", {mode}},
                    linalg::row_major(side.modes.series), side.prepared.sample_axes);
  result.add_table({"variance_fraction" + suffix,
                    fmt::format("fraction of the {} field's variance that its series explains", side.name),
                    "1",
                    {mode}},
                   side.modes.variance_fractions);
  result.add_table({"total_variance" + suffix, "weighted variance of the " + side.name + " field",
                    side.prepared.squared_units()},
                   {side.modes.total_variance});
  add_term_tables(side.prepared, result);
}

}  // namespace

double coupled_file_bytes(Index points, Index samples, Index modes, const TermLayout& terms) {
  return 8 * (real(points) * real(3 * modes + 3 + terms.size()) + real(samples * modes));
}

Index write_coupled_netcdf(const parallel::Communicator& comm, const io::StagedFile* file,
                           const CoupledAnalysis& analysis, const Journal& journal) {
  const methods::CoupledModes& modes = analysis.modes;
  const WrittenSide left("left", "right", analysis.left, modes.left, modes.pairs.left);
  WrittenSide right("right", "left", analysis.right, modes.right, modes.pairs.right);
  ResultFile result(
      left.source(), left.timeline,
      fmt::format("Coupled modes of {} and {}", left.prepared.long_names(), right.prepared.long_names()),
      attributes_of(analysis));
  result.keep_grids_clear_of_samples();
  if (!share_dates(left, right))
    right.prepared.sample_axes = result.add_sample_axes(right.source(), right.timeline, right.prepared.side);

  const Dimension mode = result.add_numbered({"mode", modes.size()}, "mode number");
  add_side_maps(comm, modes, left, result);
  right.prepared.first_grid = result.set_later_grids_apart(right.prepared.side);
  add_side_maps(comm, modes, right, result);
  comm.from_root([&] {
    add_coupled_spectrum(modes, mode, result);
    add_side_tables(left, mode, result);
    add_side_tables(right, mode, result);
  });
  return std::move(result).write(comm, file, journal);
}

void write_coupled_table(const io::StagedFile& file, const CoupledAnalysis& analysis) {
  const methods::CoupledModes& modes = analysis.modes;
  const WrittenSide left("left", "right", analysis.left, modes.left, modes.pairs.left);
  SeriesTable table{left.timeline, left.source().member_dimensions};
  table.provenance = attributes_of(analysis);
  for (const char* side : {"left", "right"}) {
    for (Index mode = 1; mode <= modes.size(); ++mode)
      table.header.push_back(fmt::format("pc{}_{}", mode, side));
  }
  linalg::Dense series = modes.left.series;
  series.append(modes.right.series);
  about(file.path(), [&] {
    const auto output = create_series_table(file, table);
    output->write({0, series.rows()}, linalg::row_major(series));
    output->close();
  });
}

}  // namespace eofkit::results
