#include "runtime/memory_plan.hpp"

#include <gtest/gtest.h>

#include "support/dice.hpp"

namespace eofkit::runtime {
namespace {

TEST(MemoryPlan, PhasesShareTheirBytes) {
  const Footprints parts = {
      {"index", 10}, {"tiles", 30, 0, phase::reading}, {"vectors", 50, 0, phase::solving}};
  EXPECT_EQ(MemoryPlan(60, parts).least(), 60);
  EXPECT_TRUE(MemoryPlan(60, parts).fits());
  EXPECT_FALSE(MemoryPlan(59, parts).fits());
}

TEST(MemoryPlan, PartsGrowInTurnByTheirSharesAndUnits) {
  const Footprint readers = Footprint::per_thread("readers", 10, 8, phase::reading, 0.5);
  const Footprint vectors = {"vectors", 5, 20, phase::solving};
  const Footprint rows = {"rows", 0, 1000, phase::with_rows};
  const MemoryPlan plan(100, {readers, vectors, rows});
  EXPECT_EQ(plan.units(readers), 5);  // One, and as many as half of the other 90 bytes hold.
  EXPECT_EQ(plan.bytes(vectors), 20);
  EXPECT_EQ(plan.bytes(rows), 50);
  EXPECT_EQ(MemoryPlan(1e6, {readers}).units(readers), 8);
}

TEST(MemoryPlan, NoPhaseEverExceedsWhatIsSpare) {
  Dice dice(7);
  for (int trial = 0; trial < 500; ++trial) {
    Footprints parts;
    for (Index i = dice.roll(8); i > 0; --i)
      parts.push_back({std::to_string(i), real(dice.roll(50) - 1), real(dice.roll(500) - 1),
                       static_cast<unsigned>(dice.roll(phase::always)), 1 / real(dice.roll(4)),
                       real(dice.roll(9) - 1)});
    const double spare = MemoryPlan(0, parts).least() + real(dice.roll(300) - 1);
    const MemoryPlan plan(spare, parts);
    for (unsigned one = 1; one <= phase::always; one *= 2) {
      double held = 0;
      for (const Footprint& part : parts) {
        ASSERT_GE(plan.bytes(part), part.least);
        ASSERT_LE(plan.bytes(part), std::max(part.least, part.useful) + 1e-6);
        held += (part.phases & one) != 0 ? plan.bytes(part) : 0;
      }
      ASSERT_LE(held, spare + 1e-6) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace eofkit::runtime
