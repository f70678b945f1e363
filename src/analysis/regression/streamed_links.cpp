#include "analysis/regression/streamed_links.hpp"

#include <cmath>
#include <cstring>

#include "linalg/blas.hpp"
#include "methods/regression/running_sums.hpp"

namespace eofkit::analysis {
namespace {

using methods::RunningSums;

/// A block whose sums do not fit is read in parts, but in no more than so many.
constexpr Index most_parts_of_a_block = 64;
/// A share also reads the first stretch and the one before it, so it must have several of its own.
constexpr Index least_stretches_of_a_share = 8;

Index points_at_once(Index maps) {
  return std::clamp<Index>(mebibyte / methods::LinkMaps::bytes_per_point(maps), 16, 2048);
}

Index cycle_terms(const transform::Sampling& sampling) {
  return sampling.cycle().kind == cf::AnnualCycle::Kind::constant ? 0 : sampling.cycle().terms();
}

/// The climatology and then the trend, as `transform::prepare_series` fits them to a series without gaps.
methods::LinearRemoval linear_steps_of(const Pipeline& pipeline) {
  const transform::Sampling& sampling = pipeline.sampling();
  const dataset::Timeline& timeline = sampling.samples();
  const Index n = sampling.sample_count();
  methods::LinearRemoval removal(n);
  linalg::Dense terms(cycle_terms(sampling), n);
  std::vector<double> in_base(n);
  for (Index t = 0; t < n && terms.rows() > 0; ++t) {
    sampling.cycle().add_terms(timeline.calendar.value(), timeline.samples[t].middle, 1, terms.col(t));
    in_base[t] = sampling.roles()[t].in_base ? 1 : 0;
  }
  const linalg::Dense shapes = linalg::transposed(terms);
  for (Index i = 0; i < shapes.cols(); ++i) removal.add_jointly(shapes.col(i), in_base);
  if (!pipeline.preparation().detrend) return removal;

  std::vector<double> times;
  for (const dataset::Sample& sample : timeline.samples) times.push_back(timeline.trend_time(sample));
  if (methods::centre(times, std::vector<bool>(n)).squares > 0) removal.add(times, std::vector(n, 1.0));
  return removal;
}

/// What `append_links` holds.
double appending_bytes(Index maps) {
  return 2.5 * real(points_at_once(maps) * methods::LinkMaps::bytes_per_point(maps));
}

/// Adds to `links` the points whose sums are not NaN. `places` has one for each point. Returns false as
/// `SumWeights::find_links` does.
bool append_links(const methods::SumWeights& weights, linalg::ConstView sums, std::span<const Index> places,
                  methods::LinkMaps& links) {
  linalg::Dense found(std::min(std::ssize(places), points_at_once(weights.maps())),
                      methods::link::count * weights.maps());
  for (Index next = 0; next < std::ssize(places);) {
    std::vector<Index> points;
    for (; next < std::ssize(places) && std::ssize(points) < found.rows(); ++next) {
      if (!std::isnan(sums(next, 0))) points.push_back(next);
    }
    if (!weights.find_links(sums, points, found)) return false;
    for (Index& point : points) point = places[point];
    links.append(points, found);
  }
  return true;
}

}  // namespace

std::unique_ptr<StreamedLinks> StreamedLinks::if_suited(PreparedField& field,
                                                        const methods::Pairing& pairing) {
  const Pipeline& pipeline = field.pipeline();
  const spec::Preparation& steps = pipeline.preparation();
  const transform::Sampling& sampling = pipeline.sampling();
  if (steps.season || steps.filter || steps.remove_mean || steps.by_member || steps.standardize ||
      pipeline.holds_source_steps() || std::ssize(sampling.roles()) != sampling.sample_count())
    return nullptr;
  // Harmonics that a part of the year does not show are left to the fit of whole series.
  if (sampling.cycle().is_harmonic() && std::ranges::count(sampling.months_in_base(), false) > 0)
    return nullptr;
  const Index sums = methods::SumWeights::count_for(pairing, cycle_terms(sampling) + (steps.detrend ? 1 : 0));
  if (sums > std::max<Index>(64, pairing.samples())) return nullptr;  // The series are then the smaller.
  std::unique_ptr<StreamedLinks> pass(new StreamedLinks(field, pairing, sums));
  return pass->order_stretches() ? std::move(pass) : nullptr;
}

StreamedLinks::StreamedLinks(PreparedField& field, const methods::Pairing& pairing, Index sums)
    : field_(field),
      pairing_(pairing),
      sums_(sums),
      survey_(field.context().comm(), field.context().machine().pool(), field.source(0),
              field.context().journal()) {
  const Index points = volume(survey_.blocks().largest());
  const double per_point = real(RunningSums::bytes_per_point(sums) + bytes_of<Index>);
  const double block = real(points) * per_point;
  const Index threads = field.context().machine().threads();
  const Index ranks = survey_.comm().size();
  const Index least_points = std::min(points, std::max(kibibyte, ceil_div(points, most_parts_of_a_block)));
  first_sums_ = {"sums", real(least_points) * per_point, block, phase::reading};
  const double thread = survey_.readers(1, block + appending_bytes(pairing.maps())).least;
  more_threads_ = {"threads", 0, real(threads - 1) * thread, phase::reading, 1, thread};
  // Besides the sums of its own parts, a rank may hold some in the mail and some that have just come.
  const Index blocks = survey_.blocks().count();
  const double merging = real((ceil_div(blocks, ranks) + 3 * threads) * points * sums * bytes_of<double>);
  merging_ = {"merging", 0, blocks < ranks * threads ? merging : 0, phase::reading, 1, merging};
}

bool StreamedLinks::order_stretches() {
  std::vector<Index> columns = offsets_of({0, survey_.samples()});
  for (Index& column : columns) column = field_.source(0).first_column_of(column);
  const std::vector<Index> sample_of_column = ascending_order(columns);
  for (const Range stretch : survey_.stretches(Range{0, survey_.samples()})) {
    const Index first = sample_of_column[stretch.begin];
    for (Index i = 0; i < stretch.size(); ++i) {
      if (sample_of_column[stretch.begin + i] != first + i) return false;
    }
    stretches_.push_back({stretch, {first, first + stretch.size()}});
  }
  std::ranges::sort(stretches_, {}, [](const Stretch& stretch) { return stretch.samples.begin; });
  return true;
}

Footprints StreamedLinks::footprints() const {
  Footprints parts = {
      survey_.open_files(),
      {"messages", real(parallel::exchange_bytes)},
      // Making them takes some more columns.
      {"weights", real(bytes_of<double> * pairing_.samples() * (sums_ + std::min<Index>(2 * sums_, 128)))},
      survey_.readers(1, appending_bytes(pairing_.maps())),
      first_sums_,
      more_threads_,
      merging_};
  for (Footprint& part : parts) part.phases = phase::reading;
  return parts;
}

void StreamedLinks::plan_tasks(const runtime::MemoryPlan& memory) {
  const double share = memory.bytes(first_sums_) / first_sums_.useful;
  const Index most_points = std::lround(share * real(volume(survey_.blocks().largest())));
  for (Index number = 0; number < survey_.blocks().count(); ++number) {
    const Box block = survey_.blocks().box(number);
    const BlockGrid cuts = BlockGrid::of_size(shape_of(block), most_points);
    for (Index i = 0; i < cuts.count(); ++i) {
      Box& part = parts_.emplace_back(cuts.box(i));
      for (std::size_t d = 0; d < part.size(); ++d)
        part[d] = {block[d].begin + part[d].begin, block[d].begin + part[d].end};
    }
  }
  if (memory.units(merging_) > 0)
    shares_ = std::min(ceil_div(Index{survey_.comm().size()} * survey_.threads(), std::ssize(parts_)),
                       ceil_div(std::ssize(stretches_), least_stretches_of_a_share));
}

bool StreamedLinks::run(const runtime::MemoryPlan& memory,
                        const std::function<methods::LinkMaps&()>& restart) {
  const parallel::Communicator& comm = survey_.comm();
  comm.agree([&] { weights_.emplace(pairing_, linear_steps_of(field_.pipeline())); });
  survey_.open(1 + memory.units(more_threads_));
  plan_tasks(memory);
  const auto pass = [&] {
    comm.agree([&] { links_ = &restart(); });
    survey_.run(
        {.count = parallel::dealt_count(comm, std::ssize(parts_) * shares_),
         .activity = "reading",
         .run = [&](Index task, int worker,
                    parallel::Mailbox& mailbox) { sum(parallel::dealt_number(comm, task), worker, mailbox); },
         .receive = [&](std::span<const std::byte> message) { receive(message); }});
  };
  try {
    if (!field_.read(survey_, pass)) return false;
  } catch (const parallel::SharedError& error) {
    if (comm.sum<Index>(has_given_up_ ? 1 : 0) == 0 || error.kind() == ErrorKind::stopped) throw;
    field_.reading.counts += survey_.counts();
    return false;
  }
  if (!field_.finish(survey_)) field_.refuse_empty(0);
  return true;
}

void StreamedLinks::give_up() {
  has_given_up_ = true;
  throw failure("the field needs whole series");
}

void StreamedLinks::sum(Index task, int worker, parallel::Mailbox& mailbox) {
  const Index part = task / shares_;
  const Box& box = parts_[part];
  const Range share = even_share(std::ssize(stretches_), shares_, task % shares_);
  std::vector<Index> order = offsets_of({std::max<Index>(0, share.begin - 1), share.end});
  if (order[0] > 0) order.insert(order.begin(), 0);

  RunningSums running(weights_.value(), volume(box),
                      {stretches_[share.begin].samples.begin, stretches_[share.end - 1].samples.end});
  load::ReadAhead ahead(std::ssize(order), [&](Index i, int own) {
    return survey_.expect(own, box, stretches_[order[i]].columns);
  });
  for (Index i = 0; i < std::ssize(order); ++i) {
    ahead.reach(i, worker);
    survey_.read(worker, box, stretches_[order[i]].columns,
                 [&](Index sample, Index first, std::span<const double> values) {
                   running.add(sample, first, values);
                 });
    if (running.has_gaps() || has_given_up_) give_up();
    mailbox.serve();
  }
  linalg::Dense sums = std::move(running).take();
  const auto owner = static_cast<int>(part % survey_.comm().size());
  if (shares_ == 1 || owner == survey_.comm().rank()) return collect(part, std::move(sums));
  const std::span<const std::byte> bytes = std::as_bytes(sums.storage());
  mailbox.post(owner, bytes_of<Index> + std::ssize(bytes), [&](std::span<std::byte> message) {
    std::memcpy(message.data(), &part, sizeof part);
    std::ranges::copy(bytes, message.begin() + sizeof part);
  });
}

void StreamedLinks::receive(std::span<const std::byte> message) {
  Index part = 0;
  std::memcpy(&part, message.data(), sizeof part);
  linalg::Dense sums = RunningSums::no_sums(weights_.value(), volume(parts_[part]));
  std::ranges::copy(message.subspan(sizeof part), std::as_writable_bytes(sums.storage()).begin());
  collect(part, std::move(sums));
}

void StreamedLinks::collect(Index part, linalg::Dense sums) {
  {
    const std::scoped_lock lock(mutex_);
    Index arrived = 1;
    if (const auto earlier = waiting_.extract(part)) {
      linalg::add_multiple(1, earlier.mapped().second.storage(), sums.storage());
      arrived += earlier.mapped().first;
    }
    if (arrived < shares_) return (void)waiting_.emplace(part, std::pair(arrived, std::move(sums)));
  }
  const std::vector<Index> places = sums_of_offsets(box_offsets(parts_[part], strides_of(survey_.grid())));
  if (!append_links(weights_.value(), sums, places, *links_)) give_up();
}

}  // namespace eofkit::analysis
