// A band's facts are a table, with a column for the points, one for each list of numbers, and the terms.

#include "analysis/two_reads/band_log.hpp"

namespace eofkit::analysis {
namespace {

std::vector<std::vector<double>*> lists_of(const FirstRead& read) {
  std::vector<std::vector<double>*> lists = {&read.facts.means, &read.facts.squares};
  if (auto& moments = read.sums.moments) append(lists, {&moments->means, &moments->norms});
  return lists;
}

Index table_width(const FirstRead& read) { return 1 + std::ssize(lists_of(read)) + read.facts.terms.cols(); }

/// The part of a block of the table, whose first row is `first`, that has the terms of some rows.
linalg::View terms_in(linalg::View block, Index first, Range rows, Index terms) {
  return block.block({rows.begin - first, rows.end - first}, {block.cols - terms, block.cols});
}

}  // namespace

void BandLog::keep_band(Index bands, const load::Screen& screen, const transform::Record& record,
                        const FirstRead& read) const {
  if (!resumption_.is_on()) return;
  const Index band = std::ssize(read.ends) - 1;
  const Range slots = {band == 0 ? 0 : read.ends[band - 1], read.ends[band]};
  const auto get = [&](Range rows, linalg::View block) {
    const Index first = slots.begin + rows.begin;
    std::copy_n(read.facts.points.begin() + first, block.rows, block.col(0).begin());
    for (Index j = 1; const std::vector<double>* list : lists_of(read))
      std::copy_n(list->begin() + first, block.rows, block.col(j++).begin());
    read.facts.terms.read({first, first + block.rows}, [&](Range some, linalg::ConstView terms) {
      linalg::copy(terms, terms_in(block, first, some, terms.cols));
    });
  };
  comm_.agree([&] {
    resumption_.keep_table(key("facts", band), slots.size(), table_width(read), get);
    resumption_.log->keep_values(key("band", band), slots.size(), screen, record);
  });
  const auto keep_gram = [&] {
    comm_.agree([&] {
      resumption_.keep_matrix(key("Gram matrix", band), read.sums.gram);
      resumption_.log->keep(key("checkpoint", band), {});
      resumption_.log->sync();
    });
  };
  if (band + 1 < bands) return resumption_.offer(keep_gram);
  keep_gram();
  resumption_.offer();
}

bool BandLog::fetch_band(FirstRead& read) const {
  const Index band = std::ssize(read.ends);
  const Index start = std::ssize(read.facts.points);
  Index count = 0;
  load::Screen screen = read.screen.blank();
  transform::Record record;
  if (!resumption_.log->fetch_values(key("band", band), count, screen, record)) return false;
  read.screen.merge(screen);
  read.record.merge(record);
  read.ends.push_back(start + count);
  return resumption_.fetch_table(
      key("facts", band), count, table_width(read), [&](Range rows, linalg::View block) {
        const Index first = start + rows.begin;
        for (const double point : block.col(0)) read.facts.points.push_back(static_cast<Index>(point));
        for (Index j = 1; std::vector<double> * list : lists_of(read))
          std::ranges::copy(block.col(j++), std::back_inserter(*list));
        read.facts.terms.fill({first, first + block.rows}, [&](Range some, linalg::View terms) {
          linalg::copy(terms_in(block, first, some, terms.cols), terms);
        });
      });
}

void BandLog::restore(Index bands, FirstRead& read) const {
  if (!resumption_.is_on()) return;
  std::vector<Index> has_checkpoint(bands);
  for (Index band = 0; band < bands; ++band)
    has_checkpoint[band] = resumption_.log->has(key("checkpoint", band)) ? 1 : 0;
  comm_.all_reduce(has_checkpoint, parallel::Reduce::min);
  const Index done = has_checkpoint.rend() - std::find(has_checkpoint.rbegin(), has_checkpoint.rend(), 1);
  const auto fetch_all = [&] {
    while (std::ssize(read.ends) < done) {
      if (!fetch_band(read)) return false;
    }
    return resumption_.fetch_matrix(key("Gram matrix", done - 1), read.sums.gram);
  };
  if (done == 0 || all_succeed(comm_, fetch_all)) return;
  read.facts.points.clear();
  for (std::vector<double>* list : lists_of(read)) list->clear();
  std::ranges::fill(read.sums.gram.storage(), 0.0);
  read.screen = read.screen.blank();
  read.record = {};
  read.ends.clear();
}

}  // namespace eofkit::analysis
