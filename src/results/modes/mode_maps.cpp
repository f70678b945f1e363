#include "results/modes/mode_maps.hpp"

#include <cmath>
#include <numeric>

#include "linalg/blas.hpp"
#include "results/writers/slab_exchange.hpp"

namespace eofkit::results {
namespace {

constexpr Index slab_points = 128 * kibibyte;

}  // namespace

Box box_of_map(const Variable& stack, Index map, Box box) {
  for (Index d = stack.rank() - std::ssize(box) - 1; d >= 0; map /= stack.shape[d--])
    box = with(box, 0, Range{map % stack.shape[d], map % stack.shape[d] + 1});
  return box;
}

std::vector<std::pair<std::string, Index>> cycle_dimensions(const cf::AnnualCycle& cycle) {
  if (!cycle.is_harmonic()) return {{"month", 12}};
  if (cycle.times_of_day.empty()) return {{"harmonic_term", cf::harmonic_terms}};
  return {{"time_of_day", cycle.groups()}, {"harmonic_term", cf::harmonic_terms}};
}

ModeMaps::ModeMaps(const parallel::Communicator& comm, const Analysis& analysis, Index part,
                   const MapAxes& axes, std::string suffix)
    : comm_(comm),
      analysis_(analysis),
      transformed_(analysis.fields[part]),
      part_(analysis.modes.parts[part]),
      axes_(axes),
      suffix_(std::move(suffix)) {
  add_patterns();
  if (analysis.maps.correlation) add_correlations();
  const auto from = [](const std::vector<double>& all) {
    return [&all](Index /*map*/, std::span<const Index> own, std::span<double> values) {
      std::ranges::transform(own, values.begin(), [&](Index i) { return all[i]; });
    };
  };
  const bool is_of_anomalies = analysis.terms.cycle.terms() > 0 || !analysis.bands.empty();
  add("mean",
      "mean removed from " +
          (is_of_anomalies ? "the anomalies of " + transformed_.name() : transformed_.name()),
      transformed_.units, {}, from(part_.means));
  add("weight", "weight of the point", "1", {}, from(part_.weights));
  add_terms();
}

void ModeMaps::add(const std::string& name, const std::string& long_name, const std::string& units,
                   const std::vector<std::pair<std::string, Index>>& leading, Picker pick) {
  Variable variable = labelled(axes_.variable(name + suffix_), long_name, units);
  if (!leading.empty())
    axes_.leave_out_scalars(variable);  // CDO would take a height for a second vertical axis.
  for (Index d = 0; d < std::ssize(leading); ++d)
    variable = with_dimension(variable, d, leading[d].first, leading[d].second);
  stacks_.push_back({std::move(variable), std::move(pick)});
}

void ModeMaps::pick_pattern(Index j, std::span<const Index> own, std::span<double> values) const {
  if (part_.first_row == 0) return analysis_.modes.projections.pick(own, j, values);
  std::vector<Index> rows(own.size());
  std::ranges::transform(own, rows.begin(), [&](Index i) { return part_.first_row + i; });
  analysis_.modes.projections.pick(rows, j, values);
}

void ModeMaps::add_patterns() {
  const methods::Modes& modes = analysis_.modes;
  add("eof",
      fmt::format("{}spatial EOF: regression of {}{} on pc", modes.is_rotated() ? "rotated " : "",
                  analysis_.terms.has_scale ? "standardized " : "", transformed_.name()),
      analysis_.terms.has_scale ? "1" : transformed_.units, {{"mode", modes.size()}},
      [this, &modes](Index j, std::span<const Index> own, std::span<double> values) {
        pick_pattern(j, own, values);
        linalg::scale(values, 1 / std::sqrt(modes.degrees_of_freedom()));
      });
  // What `project` and `reconstruct` need to know of the input.
  Attributes& attributes = stacks_.back().variable.attributes;
  const Attributes& source = transformed_.source.variable.attributes;
  attributes.set("input_type", transformed_.source.fits_float32() ? "float32" : "float64");
  attributes.set("points", ValueType::int64, {real(comm_.sum(std::ssize(part_.points)))});
  if (transformed_.layers && std::isfinite(transformed_.layers->range.high - transformed_.layers->range.low))
    attributes.set("layer_range", ValueType::float64,
                   {transformed_.layers->range.low, transformed_.layers->range.high});
  for (const std::string name : {"long_name", "standard_name"}) {
    if (!source.text(name).empty() && transformed_.units == source.text("units") &&
        transformed_.factors.empty())
      attributes.set("input_" + name, source.text(name));
  }
  if (!analysis_.maps.unit) return;
  add("eof_unit", "weighted spatial EOF with unit norm", "1", {{"mode", modes.size()}},
      [this, &modes](Index j, std::span<const Index> own, std::span<double> values) {
        pick_pattern(j, own, values);
        for (std::size_t i = 0; i < own.size(); ++i)
          values[i] *= std::sqrt(part_.weights[own[i]]) / modes.singular_values[j];
      });
}

void ModeMaps::add_correlations() {
  // X V = P VᵀV, since what the modes leave of X is orthogonal to V. Only promax makes VᵀV differ from I.
  const methods::Modes& modes = analysis_.modes;
  add("eof_correlation", "correlation of " + transformed_.name() + " with pc", "1", {{"mode", modes.size()}},
      [this, &modes, overlaps = linalg::inner_products(modes.right, modes.right)](
          Index j, std::span<const Index> own, std::span<double> values) {
        std::ranges::fill(values, 0.0);
        std::vector<double> column(own.size());
        for (Index other = 0; other < modes.size(); ++other) {
          if (std::abs(overlaps(other, j)) < 1e-12) continue;
          pick_pattern(other, own, column);
          linalg::add_multiple(overlaps(other, j), column, values);
        }
        const std::span<const double> series = modes.right.col(j);
        const double sum = std::reduce(series.begin(), series.end());
        const double norm = std::sqrt(1 - sum * sum / real(std::ssize(series)));
        for (std::size_t i = 0; i < own.size(); ++i) {
          const double row_norm = part_.row_norms[own[i]];
          values[i] =
              row_norm > 0
                  ? std::clamp((values[i] - part_.row_means[own[i]] * sum) / (row_norm * norm), -1.0, 1.0)
                  : NAN;
        }
      });
}

void ModeMaps::add_terms() {
  const TermLayout& terms = analysis_.terms;
  const auto from_column = [this](Index first) {
    return [this, first](Index map, std::span<const Index> own, std::span<double> values) {
      part_.terms.pick(own, first + map, values);
    };
  };
  const std::string& units = transformed_.units;
  if (terms.cycle.terms() > 0) {
    add("climatology",
        (terms.cycle.is_harmonic() ? "harmonics of the annual cycle of " : "monthly mean of ") +
            transformed_.name(),
        units, cycle_dimensions(terms.cycle), from_column(0));
  }
  if (terms.has_trend) {
    const bool has_dates = analysis_.sampling.samples().calendar.has_value();
    add("trend",
        fmt::format("slope removed from {}, for each {}", transformed_.name(),
                    has_dates ? "year" : "unit of time"),
        has_dates && !units.empty() ? fmt::format("({})/year", units) : "", {},
        from_column(terms.trend_column()));
    stacks_.back().variable.attributes.set("origin", ValueType::float64, {terms.trend_origin});
  }
  if (terms.has_scale)
    add("scale", "standard deviation that " + transformed_.name() + " was divided by", units, {},
        from_column(terms.scale_column()));
}

std::vector<Variable> ModeMaps::large_variables() const {
  std::vector<Variable> all;
  for (const Stack& stack : stacks_) all.push_back(stack.variable);
  return all;
}

std::vector<Variable> ModeMaps::variables() const {
  std::vector<Variable> all = large_variables();
  if (const auto axis = axes_.level_axis()) {
    const Variable map = axes_.variable("");
    all.push_back(labelled({.name = "variance_by_level" + suffix_,
                            .dimensions = {"mode", map.dimensions[*axis]},
                            .shape = {analysis_.modes.size(), map.shape[*axis]}},
                           "share of the mode's variance that lies in the level", "1"));
  }
  return all;
}

std::vector<double> ModeMaps::variance_by_level(std::span<const Index> places) const {
  const methods::Modes& modes = analysis_.modes;
  const Index axis = axes_.level_axis().value();
  const Index levels = axes_.shape()[axis];
  const Index stride = strides_of(axes_.shape())[axis];
  std::vector<double> shares(modes.size() * levels);
  comm_.agree([&] {
    modes.projections.read(
        {part_.first_row, part_.first_row + std::ssize(places)}, [&](Range rows, linalg::ConstView block) {
          const Index first = rows.begin - part_.first_row;
          for (Range run; run.end < block.rows;) {
            const Index line = places[first + run.end] / stride;
            const Range same_level = {line * stride, (line + 1) * stride};
            for (run.begin = run.end; run.end < block.rows && same_level.contains(places[first + run.end]);)
              ++run.end;
            for (Index j = 0; j < block.cols; ++j) {
              double sum = 0;
#pragma omp simd reduction(+ : sum)
              for (Index i = run.begin; i < run.end; ++i)
                sum += part_.weights[first + i] * block(i, j) * block(i, j);
              shares[j * levels + line % levels] +=
                  sum / (modes.singular_values[j] * modes.singular_values[j]);
            }
          }
        });
  });
  comm_.sum_to_root(shares);
  return shares;
}

void ModeMaps::write_small(RootWriter& writer, std::span<const Index> places) const {
  if (axes_.level_axis()) writer.write("variance_by_level" + suffix_, variance_by_level(places));
}

void ModeMaps::write_large(SharedOutput& output, std::span<const Index> places,
                           const Journal& journal) const {
  const Shape& grid = axes_.shape();
  std::vector<std::pair<const Stack*, Index>> maps;
  for (const Stack& stack : stacks_) {
    for (Index map = 0; map < volume(stack.variable.shape) / volume(grid); ++map)
      maps.emplace_back(&stack, map);
  }
  const BlockGrid stretches = BlockGrid::of_size(grid, slab_points);
  const Index batch = slab_values / volume(stretches.block());
  const auto slab = [&](Index number) {
    const Box box = stretches.box(number % stretches.count());
    const Index first = position_in(whole(grid), box, 0);
    const Index first_map = number / stretches.count() * batch;
    return Slab{{first, first + volume(box)},
                intersect({first_map, first_map + batch}, {0, std::ssize(maps)})};
  };
  const auto tabulate = [&](const Slab& own_slab, std::span<const Index> own, linalg::View values) {
    for (Index j = 0; j < values.cols; ++j) {
      const auto [stack, map] = maps[own_slab.columns.begin + j];
      stack->pick(map, own, values.col(j));
      for (double& value : values.col(j)) value = std::isnan(value) ? cf::default_real_fill : value;
    }
  };
  const auto write = [&](Index number, linalg::ConstView values, const std::vector<bool>& /*is_present*/) {
    for (Index j = 0; j < values.cols; ++j) {
      const auto [stack, map] = maps[slab(number).columns.begin + j];
      output.write(stack->variable.name,
                   box_of_map(stack->variable, map, stretches.box(number % stretches.count())),
                   values.col(j));
    }
  };
  exchange_slabs(
      output, places,
      {stretches.count() * ceil_div(std::ssize(maps), batch), slab, tabulate, write, cf::default_real_fill},
      journal);
}

}  // namespace eofkit::results
