#include "analysis/saved/saved_rule.hpp"

#include "core/text.hpp"
#include "transform/lanczos.hpp"

namespace eofkit::analysis {
namespace {

void require_saved_step(const results::SavedModes& saved, const dataset::Timeline& samples,
                        const std::string& subject) {
  const std::vector<double> step = saved.schema().attributes.numbers(results::step_attribute);
  if (step.size() != 1 || !samples.calendar || samples.samples.size() < 2) return;
  const double own = transform::step_length(samples);
  // Months and years differ a little between calendars.
  if (std::abs(step[0] / own - 1) < 0.03) return;
  throw input_error("{} needs the steps of {} that they were found on, and the data's are of {}. {}", subject,
                    dataset::describe_duration(step[0]), dataset::describe_duration(own),
                    own < step[0] ? phrase("Average it first, with `eofkit prepare` and <resample>.")
                                  : phrase("Find the modes again, with <resample>."));
}

void follow_order(const results::SavedModes& saved, const dataset::Timeline& samples,
                  methods::SeriesRule& rule) {
  const methods::ModeForm& form = rule.form;
  const std::string subject = fmt::format("a projection on the {} EOFs of {}",
                                          form.is_embedded() ? "extended" : "Hilbert", saved.path());
  rule.pieces = transform::even_pieces(samples, subject);
  require_saved_step(saved, samples, subject);
  rule.pads = saved.schema().attributes.has("pad");
  // Fewer than three samples have no frequency with a phase.
  const Index needed = form.is_embedded() ? form.span() + 1 : 3;
  if (const Index longest = std::ranges::max(rule.pieces, {}, &Range::size).size(); longest < needed)
    throw input_error("{} needs {} in a row, and the data has at most {} between holes, seasons or members.",
                      subject, counted(needed, "sample"), longest);
  rule.starts.clear();
  for (const Range piece : rule.pieces) {
    for (Index start = piece.begin; start + form.span() < piece.end; ++start) rule.starts.push_back(start);
  }
}

}  // namespace

methods::SeriesRule rule_for(const parallel::Communicator& comm, const results::SavedModes& saved,
                             const dataset::Timeline& samples, bool removes_own_mean) {
  const methods::ModeForm& form = saved.form();
  methods::SeriesRule rule{form, saved.modes(), saved.has_adjoints()};
  rule.starts = offsets_of({0, std::ssize(samples.samples)});
  if (form.is_embedded() || form.kind == methods::ModeKind::hilbert)
    comm.agree([&] { follow_order(saved, samples, rule); });
  rule.centres_windows = form.is_embedded() && removes_own_mean && rule.starts.size() > 1;
  if (form.kind != methods::ModeKind::pop) return rule;
  const std::vector<Index> partners = saved.partners(comm);
  for (Index j = 0; j < rule.modes; ++j)
    rule.leaders.push_back(partners[j] == j ? -1 : partners[j] < 0 ? j : std::min(j, partners[j]));
  return rule;
}

}  // namespace eofkit::analysis
