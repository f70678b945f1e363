#include "load/plan/rechunking.hpp"

#include <map>
#include <set>

#include <gtest/gtest.h>

#include "support/dice.hpp"

namespace eofkit::plan {
namespace {

std::vector<Range> even_chunks(Index length, Index chunk) {
  std::vector<Range> chunks;
  for (Index first = 0; first < length && chunk > 1; first += chunk)
    chunks.push_back({first, std::min(first + chunk, length)});
  return chunks;
}

RechunkJob random_job(Dice& dice) {
  RechunkJob job{
      .value_size = Index{1} << (dice.roll(4) - 1), .ranks = dice.roll(7), .threads = dice.roll(3)};
  for (Index dimensions = dice.roll(4); dimensions > 0; --dimensions) {
    const Index length = job.shape.emplace_back(dice.roll(24));
    job.target_chunk.push_back(dice.roll(length));
    std::vector<Range>& chunks = job.source_chunks.emplace_back();
    // Files of different lengths make chunks uneven.
    for (Index first = 0, longest = dice.roll(length); longest > 1 && first < length;
         first = chunks.back().end)
      chunks.push_back({first, std::min(first + dice.roll(longest), length)});
  }
  job.memory = job.threads * Rechunking::least_block_bytes(job) * dice.roll(8);
  return job;
}

TEST(Rechunking, AnyPlanCoversEveryElementOnceWithinItsBudget) {
  std::set<Route> routes;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const RechunkJob job = random_job(dice);
    const Rechunking plan(job);
    routes.insert(plan.route());
    ASSERT_LE(
        job.threads * plan.block_bytes() + (plan.route() == Route::through_memory ? plan.store_bytes() : 0),
        job.memory);
    for (std::size_t d = 0; d < job.shape.size(); ++d) {
      const Index length = plan.writes().block()[d];
      ASSERT_TRUE(length % job.target_chunk[d] == 0 || length == job.shape[d]);
    }
    if (plan.route() == Route::direct) continue;

    for (std::size_t d = 0; d < job.shape.size(); ++d) {
      for (const Range chunk : job.source_chunks[d])
        ASSERT_EQ(std::ranges::count_if(plan.reads().along(d),
                                        [&](Range read) { return !intersect(read, chunk).empty(); }),
                  1);
    }
    std::vector<int> visits(volume(job.shape));
    std::vector<std::map<Index, Index>> extents(job.ranks);
    for (Index read = 0; read < plan.reads().count(); ++read) {
      for (const Index write : plan.writes().blocks_in(plan.reads().box(read))) {
        const Box piece = intersect(plan.reads().box(read), plan.writes().box(write));
        for (Index i = 0; i < volume(piece); ++i) ++visits[position_in(whole(job.shape), piece, i)];
        ASSERT_TRUE(extents[write % job.ranks]
                        .emplace(plan.offset_of(write, piece), volume(piece) * job.value_size)
                        .second);
      }
    }
    ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
    for (const auto& store : extents) {
      Index end = 0;
      for (const auto& [offset, size] : store) ASSERT_GE(offset, std::exchange(end, offset + size));
      ASSERT_LE(end, plan.store_bytes());
    }
  }
  EXPECT_EQ(routes.size(), 3U);
}

TEST(Rechunking, PiecesStayLargeWhenMapsBecomeSeries) {
  // 500 GB, in which each of 120,000 source chunks meets each of 10,512 target chunks.
  const Shape shape = {120'000, 721, 1440};
  const Rechunking plan({shape,
                         {{}, even_chunks(721, 721), even_chunks(1440, 1440)},
                         {120'000, 10, 10},
                         4,
                         8,
                         1,
                         2048 * mebibyte});
  ASSERT_EQ(plan.route(), Route::through_scratch);
  EXPECT_GE(volume(shape) * 4 / (plan.reads().count() * plan.writes().count()), 128 * kibibyte);
}

TEST(Rechunking, ChunksThatNestAreCopiedDirectly) {
  const Rechunking plan({{1000, 720, 1440},
                         {{}, even_chunks(720, 720), even_chunks(1440, 1440)},
                         {10, 90, 90},
                         4,
                         4,
                         1,
                         64 * mebibyte});
  EXPECT_EQ(plan.route(), Route::direct);
  EXPECT_EQ(plan.writes().block(), (Shape{10, 720, 1440}));
}

}  // namespace
}  // namespace eofkit::plan
