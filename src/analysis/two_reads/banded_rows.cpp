#include "analysis/two_reads/banded_rows.hpp"

#include "analysis/two_reads/band_log.hpp"
#include "core/stop.hpp"
#include "load/rows/band_reader.hpp"

namespace eofkit::analysis {
namespace {

template <class Value>
class BandsOf final : public BandedRows {
 public:
  /// The variables share the `room` for bands that stay. The only one keeps its files open.
  BandsOf(runtime::Machine& machine, const load::ColumnSource& source, const MatrixPlan& plan,
          std::shared_ptr<double> room, bool is_alone, Resumption resumption)
      : machine_(machine),
        comm_(machine.comm()),
        source_(source),
        plan_(plan),
        room_(std::move(room)),
        is_alone_(is_alone),
        resumption_(resumption),
        read_(resumption.is_on() ? resumption.log->number_next_read() : 0),
        tiling_(source.layout(), plan.job.cores, plan.tile_limit),
        banding_(tiling_, comm_.size(), plan.bands.rows),
        reader_(comm_, machine.pool(), static_cast<int>(plan.reading_threads), source, tiling_, banding_) {}

  bool find_steps(std::vector<Index>& step_has_value, bool comes_first, Journal& journal) override {
    bool has_all = false;
    std::vector<Index> found;  // For the source's steps. A mean over those is judged once all are known.
    for (Index band = 0; band < banding_.count() && !has_all; ++band) {
      journal.progress("reading", real(band) / real(banding_.count()));
      resumption_.offer();
      first_band_ = band;
      at_hand_.reset();
      std::vector<Index> own;
      const std::string key = name() + ": steps";
      if (!resumption_.is_on() ||
          !all_succeed(comm_, [&] { return resumption_.log->fetch_values(key, own); })) {
        const StopDelay delay;
        at_hand_ = reader_.read(band, band + 1 < banding_.count() ? std::optional(band + 1) : std::nullopt);
        own = at_hand_->step_has_value;
        if (resumption_.is_on()) comm_.agree([&] { resumption_.log->keep_values(key, own); });
      }
      comm_.all_reduce(own, parallel::Reduce::max);
      found.resize(own.size());
      std::ranges::transform(found, own, found.begin(), std::bit_or());
      has_all = std::ranges::count(found, 0) == 0;
    }
    found = source_.by_step(std::move(found));
    step_has_value.resize(found.size());
    std::ranges::transform(step_has_value, found, step_has_value.begin(), std::bit_or());
    if (!comes_first || (!has_all && !is_alone_)) {
      at_hand_.reset();
      reader_.close();
    }
    journal.end_phase("read");
    return std::ranges::count(step_has_value, 0) == 0;
  }

  [[nodiscard]] std::vector<Index> possible_points() const override {
    return banding_.points_of(comm_.rank());
  }

  transform::Record prepare(const transform::Recipe& recipe, RowFacts& facts, RowSums& sums,
                            Journal& journal) override {
    recipe_ = recipe;
    const dataset::Field& field = source_.source();
    const Index most = banding_.most_rows();
    comm_.agree([&] {
      facts.points.reserve(most);
      facts.means.reserve(most);
      facts.squares.reserve(most);
      facts.terms = linalg::TallMatrix(most, recipe.terms(), plan_.patterns_fit ? "" : machine_.scratch());
    });
    FirstRead read = {facts, sums, load::Screen(field.files)};
    const BandLog log(comm_, resumption_, name());
    log.restore(banding_.count(), read);
    for (const Index end : read.ends)
      turns_.push_back({.slots = {turns_.empty() ? 0 : turns_.back().slots.end, end}});
    if (!turns_.empty()) at_hand_.reset();
    while (turns() < banding_.count()) {
      journal.progress("reading", real(turns()) / real(banding_.count()));
      const auto [screen, record] = add_next_band(read, journal);
      log.keep_band(banding_.count(), screen, record, read);
    }
    if (!is_alone_) reader_.close();
    read.screen.check(comm_, field.variable.name, field.input);
    std::vector<bool> is_row(facts.points.size(), true);
    is_row.resize(most);
    comm_.agree([&] { facts.terms.keep_rows(is_row); });
    return read.record;
  }

  void use(std::vector<bool> is_used, std::span<const double> weights) override {
    is_used_ = std::move(is_used);
    weights_ = weights;
    Index row = 0;
    for (Turn& turn : turns_) {
      turn.rows = {row, row + std::count(is_used_.begin() + turn.slots.begin,
                                         is_used_.begin() + turn.slots.end, true)};
      row = turn.rows.end;
    }
  }

  [[nodiscard]] Index columns() const override { return recipe_.samples; }
  [[nodiscard]] std::span<const double> weights() const override { return weights_; }
  [[nodiscard]] Index value_size() const override { return bytes_of<Value>; }
  [[nodiscard]] const load::ReadReport& report() const override { return reader_.report(); }

  [[nodiscard]] Index streamed_bytes() const override {
    Index rows = 0;
    for (const Turn& turn : turns_) rows += turn.is_read_again ? turn.slots.size() : 0;
    return rows * source_.columns() * bytes_of<Value>;
  }

  [[nodiscard]] Index sweep_bytes() const override {
    double band = 0;
    for (const Turn& turn : turns_) band = std::max(band, turn.is_read_again ? bytes_of_rows(turn.slots) : 0);
    return static_cast<Index>(band + plan_.bands.mail_bytes + (is_alone_ ? 0 : plan_.bands.reading_bytes));
  }

  void sweep(const Visitor& visit) const override {
    for (Index turn = 0; turn < turns(); ++turn) visit_turn(turn, turn + 1, visit);
  }

  [[nodiscard]] Index turns() const override { return std::ssize(turns_); }
  [[nodiscard]] Range rows_of(Index turn) const override { return turns_[turn].rows; }

  void visit_turn(Index number, Index next, const Visitor& visit) const override {
    const Turn& turn = turns_[number];
    load::Rows<Value> fresh;
    if (turn.is_read_again) fresh = reader_.read(band_at(number), band_to_read(next)).rows;
    if (!is_alone_ && !band_to_read(next)) reader_.close();
    comm_.agree([&] {
      if (turn.is_read_again) prepare_again(fresh, turn.slots.size());
      std::vector<Value*> rows = (turn.is_read_again ? fresh : turn.kept).series;
      keep_flagged(rows, {is_used_.begin() + turn.slots.begin, is_used_.begin() + turn.slots.end});
      if (!rows.empty())
        visit(
            {std::span<const Value* const>(rows), weights_.subspan(turn.rows.begin, rows.size()), columns()},
            turn.rows.begin);
    });
  }

  [[nodiscard]] std::string name() const override {
    return fmt::format("read {} on {} cores in tiles of {} and bands of {} from {}", read_, plan_.job.cores,
                       plan_.tile_limit, plan_.bands.rows, first_band_);
  }

 private:
  /// What is left of a band, in the order of reading.
  struct Turn {
    Range slots;                ///< Among this rank's prepared rows, used or not.
    Range rows;                 ///< Among those that are used.
    bool is_read_again = true;  ///< The same on every rank.
    load::Rows<Value> kept;     ///< Otherwise these, prepared.
  };

  /// Reading starts with the band in which the search for steps ended, and goes round.
  [[nodiscard]] Index band_at(Index turn) const { return (first_band_ + turn) % banding_.count(); }

  [[nodiscard]] std::optional<Index> band_to_read(Index turn) const {
    if (turn < 0 || turn >= banding_.count() || (turn < turns() && !turns_[turn].is_read_again))
      return std::nullopt;
    return band_at(turn);
  }

  [[nodiscard]] double bytes_of_rows(Range slots) const {
    return real(slots.size()) * band_row_bytes(source_.columns(), bytes_of<Value>) + band_slack_bytes;
  }

  /// Collective. Returns what was found in that band.
  std::pair<load::Screen, transform::Record> add_next_band(FirstRead& read, Journal& journal) {
    const StopDelay delay;
    load::Band<Value> band =
        at_hand_ ? std::move(*at_hand_) : reader_.read(band_at(turns()), band_to_read(turns() + 1));
    at_hand_.reset();
    journal.end_phase("read");
    const Index first = std::ssize(read.facts.points);
    const Range slots = {first, first + std::ssize(band.rows.points)};
    const transform::Record record = comm_.agree([&] { return add_facts(band.rows, slots, read.facts); });
    const std::vector<bool> counts =
        rows_that_count(band.rows.points, std::span(read.facts.squares).subspan(first));
    comm_.agree([&] { read.sums.add<Value>(machine_.pool(), band.rows.points, band.rows.series, counts); });
    read.screen.merge(band.screen);
    read.record.merge(record);
    read.ends.push_back(slots.end);
    add_turn(slots, std::move(band.rows));
    journal.end_phase("prepare");
    return {std::move(band.screen), record};
  }

  /// Prepares a band's rows in place.
  transform::Record add_facts(const load::Rows<Value>& rows, Range slots, RowFacts& facts) const {
    append(facts.points, rows.points);
    facts.means.resize(slots.end);
    facts.squares.resize(slots.end);
    transform::Record record;
    facts.terms.fill(slots, [&](Range some, linalg::View terms) {
      const auto part = [&](auto& all) { return std::span(all).subspan(some.begin, some.size()); };
      record.merge(transform::prepare_series<Value>(
          machine_.pool(), recipe_,
          {part(facts.points), std::span(rows.series).subspan(some.begin - slots.begin, some.size()),
           part(facts.means), part(facts.squares), terms}));
    });
    return record;
  }

  /// Collective. Those of a band that the recipe keeps, and that repeat no other.
  [[nodiscard]] std::vector<bool> rows_that_count(std::vector<Index> points,
                                                  std::span<const double> all_squares) const {
    std::vector<double> squares(all_squares.begin(), all_squares.end());
    std::vector<bool> counts(squares.size());
    for (std::size_t i = 0; i < squares.size(); ++i) counts[i] = squares[i] >= 0;
    keep_flagged(points, counts);
    keep_flagged(squares, counts);
    const dataset::Field& field = source_.field();
    const std::vector<bool> is_repeat = field.halos.repeats(comm_, field.grid.shape(), points, squares);
    auto next = is_repeat.begin();
    for (auto flag : counts) flag = flag && !*next++;
    return counts;
  }

  /// Collective. Keeps the rows if every rank has room for its own.
  void add_turn(Range slots, load::Rows<Value> rows) {
    Turn& turn = turns_.emplace_back();
    turn.slots = slots;
    const double bytes = slots.empty() ? 0 : bytes_of_rows(slots);
    turn.is_read_again = comm_.sum<Index>(bytes > *room_ ? 1 : 0) > 0;
    if (turn.is_read_again) return;
    *room_ -= bytes;
    turn.kept = std::move(rows);
  }

  void prepare_again(const load::Rows<Value>& rows, Index expected) const {
    if (std::ssize(rows.points) != expected)
      throw input_error("{}: it changed while it was being read. Run again.", source_.source().subject());
    std::vector<double> unused(rows.points.size());
    transform::prepare_series<Value>(machine_.pool(), recipe_, {rows.points, rows.series, unused, unused});
  }

  runtime::Machine& machine_;
  const parallel::Communicator& comm_;
  const load::ColumnSource& source_;
  MatrixPlan plan_;
  std::shared_ptr<double> room_;
  bool is_alone_;
  Resumption resumption_;
  Index read_;  ///< Its number in the log.
  plan::Tiling tiling_;
  plan::Banding banding_;
  mutable load::BandReader<Value> reader_;

  Index first_band_ = 0;
  std::optional<load::Band<Value>> at_hand_;  ///< That one, from the search for steps.
  transform::Recipe recipe_;
  std::vector<Turn> turns_;
  std::vector<bool> is_used_;  ///< For each slot.
  std::span<const double> weights_;
};

}  // namespace

std::vector<std::unique_ptr<BandedRows>> make_banded_rows(runtime::Machine& machine, const Workload& workload,
                                                          const MatrixPlan& plan, Resumption resumption) {
  const auto room = std::make_shared<double>(real(plan.resident_rows_bytes));
  const bool is_alone = workload.column_sources.size() == 1;
  std::vector<std::unique_ptr<BandedRows>> all;
  for (const load::ColumnSource& source : workload.column_sources) {
    if (source.layout().value_size == bytes_of<float>) {
      all.push_back(std::make_unique<BandsOf<float>>(machine, source, plan, room, is_alone, resumption));
    } else {
      all.push_back(std::make_unique<BandsOf<double>>(machine, source, plan, room, is_alone, resumption));
    }
  }
  return all;
}

}  // namespace eofkit::analysis
