#include "analysis/sides/field_pair.hpp"

#include <set>

#include "analysis/sides/common_steps.hpp"
#include "runtime/sides.hpp"

namespace eofkit::analysis {
namespace {

using transform::Sampling;
using transform::StepRole;

/// For each step of either field, that of the other with the same time, or −1.
std::array<std::vector<Index>, 2> partner_steps(const Sampling& left, const Sampling& right) {
  std::array partners = {transform::match_times(left.steps(), right.steps()),
                         std::vector<Index>(right.roles().size(), -1)};
  for (Index step = 0; step < std::ssize(partners[0]); ++step) {
    if (partners[0][step] >= 0) partners[1][partners[0][step]] = step;
  }
  return partners;
}

/// 0 for each step that the other field has no value in.
std::vector<Index> with_valid_partners(std::vector<Index> partners, std::span<const Index> other_has_value) {
  for (Index& partner : partners) partner = partner < 0 ? 1 : other_has_value[partner];
  return partners;
}

/// For each sample, whether the other field has it too. In another calendar a season may be incomplete, or a
/// filter's window may meet a hole.
std::vector<bool> shared_samples(const Sampling& own, const Sampling& other,
                                 std::span<const Index> partners) {
  std::vector<bool> is_shared(own.sample_count());
  for (std::size_t step = 0; step < partners.size(); ++step) {
    const Index sample = own.roles()[step].sample;
    if (sample != StepRole::unused && partners[step] >= 0 &&
        other.roles()[partners[step]].sample != StepRole::unused)
      is_shared[sample] = true;
  }
  return is_shared;
}

/// Leaves both pipelines with the same samples. Each has dropped its own empty steps.
void align_samples(std::span<Pipeline* const, 2> pipelines, const MatrixRows& rows, Journal& journal) {
  const Sampling& left = pipelines[0]->sampling();
  const Sampling& right = pipelines[1]->sampling();
  const std::array partners = partner_steps(left, right);
  const std::array is_kept = {with_valid_partners(partners[0], rows.right_step_has_value),
                              with_valid_partners(partners[1], rows.step_has_value)};
  for (const int side : {0, 1}) {
    if (std::ranges::count(is_kept.at(side), 0) > 0) pipelines[side]->drop_steps(is_kept.at(side), journal);
  }
  const Index most = std::max(left.sample_count(), right.sample_count());
  const std::array is_shared = {shared_samples(left, right, partners[0]),
                                shared_samples(right, left, partners[1])};
  for (const int side : {0, 1}) pipelines[side]->drop_samples(is_shared.at(side));
  require(left.sample_count() == right.sample_count(), "two fields with as many samples");
  if (left.sample_count() < 2)
    throw input_error("the fields have valid values in only {} in common. Add more data.",
                      counted(left.sample_count(), "sample"));
  if (left.sample_count() < most)
    journal.notice("Using the {} that both fields have once they are prepared.",
                   counted(left.sample_count(), "sample"));
}

/// The fields are prepared in turn, so only what a part holds throughout adds up.
void merge_parts(Footprints& parts, const Footprints& more) {
  for (const Footprint& part : more) {
    const auto same = std::ranges::find(parts, part.name, &Footprint::name);
    if (same == parts.end()) {
      parts.push_back(part);
    } else {
      same->least =
          part.phases == phase::always ? same->least + part.least : std::max(same->least, part.least);
    }
  }
}

}  // namespace

OpenPair::OpenPair(runtime::RunContext& context, const spec::Matrix& left, const spec::Matrix& right) {
  const std::array specs = {&left, &right};
  const std::array inputs = {context.run().input, context.run().right.value().input};
  std::array<TransformedFields, 2> fields;
  for (const int side : {0, 1}) {
    const spec::Matrix& own = *specs.at(side);
    runtime::for_side(both_sides.at(side), [&] {
      fields.at(side) = open_transformed(context, inputs.at(side), own.preparation, own.weights.variable,
                                         false, context.journal(), false, both_sides.at(side));
    });
  }
  context.comm().agree([&] {
    keep_common_steps(std::array{&fields.front(), &fields.back()}, context.journal());
  });
  for (const int side : {0, 1}) {
    runtime::for_side(both_sides.at(side),
                      [&] { sides_.emplace_back(context, std::move(fields.at(side)), *specs.at(side)); });
  }
}

std::vector<const dataset::Field*> OpenPair::sources() const {
  std::vector<const dataset::Field*> all = sides_[0].pipeline.sources();
  append(all, sides_[1].pipeline.sources());
  return all;
}

std::vector<std::string> OpenPair::describe_weights() const {
  std::vector<std::string> texts;
  for (const OpenMatrix& open : sides_)
    texts.push_back(
        fmt::format("{}: {}", runtime::name_of(open.pipeline.side()), join(open.describe_weights(), "; ")));
  return texts;
}

Workload OpenPair::workload(const SvdOptions& svd, const runtime::RunContext& context) const {
  Workload work = sides_[0].workload(svd, context);
  const Workload right = sides_[1].workload(svd, context);
  work.column_sources = ColumnSources(work.column_sources, right.column_sources);
  work.samples = std::max(work.samples, right.samples);
  work.terms = std::max(work.terms, right.terms);
  work.has_more_per_row = true;
  merge_parts(work.parts, right.parts);
  return work;
}

std::vector<Range> OpenPair::even_pieces(std::string_view option) const {
  const Index samples = sides_[0].pipeline.sampling().sample_count();
  std::set<Index> ends = {samples};
  for (const OpenMatrix& open : sides_) {
    const Sampling& sampling = open.pipeline.sampling();
    const std::vector<Range> own = about(std::string(runtime::name_of(open.pipeline.side())),
                                         [&] { return transform::even_pieces(sampling.samples(), option); });
    if (sampling.sample_count() != samples) continue;
    for (const Range piece : own) ends.insert(piece.end);
  }
  std::vector<Range> pieces;
  for (const Index end : ends) pieces.push_back({pieces.empty() ? 0 : pieces.back().end, end});
  return pieces;
}

std::array<PreparedMatrix, 2> prepare_pair(runtime::RunContext& context, OpenPair& open,
                                           const Workload& workload, MatrixPlan plan, Resumption resumption) {
  const parallel::Communicator& comm = context.comm();
  Journal& journal = context.journal();
  const auto for_each_side = [](const std::function<void(int)>& work) {
    for (const int side : {0, 1}) runtime::for_side(both_sides.at(side), [&] { work(side); });
  };
  const std::array pipelines = {&open[0].pipeline, &open[1].pipeline};
  std::array<PreparedMatrix, 2> matrices;
  for_each_side([&](int side) { matrices.at(side) = begin_matrix(context, open[side], resumption); });

  MatrixRows rows = read_rows(context.machine(), pipelines, workload, plan, journal, resumption);
  matrices[0].report.reading += rows.report;
  for (Index variable = 0; variable < std::ssize(rows.fields); ++variable)
    matrices.at(variable < pipelines[0]->size() ? 0 : 1).fields.push_back(std::move(rows.fields[variable]));
  for_each_side([&](int side) {
    pipelines.at(side)->drop_empty_steps(comm, side == 0 ? rows.step_has_value : rows.right_step_has_value,
                                         journal);
  });
  comm.agree([&] { align_samples(pipelines, rows, journal); });

  for_each_side([&](int side) { complete_matrix(context, open[side], workload, plan, matrices.at(side)); });
  return matrices;
}

Index spare_bytes(const runtime::Machine& machine, const std::array<PreparedMatrix, 2>& matrices) {
  return machine.spare_after_reading(std::max(matrices[0].reserved_bytes(), matrices[1].reserved_bytes()));
}

}  // namespace eofkit::analysis
