#include <atomic>
#include <new>

#include "parallel/mailbox.hpp"
#include "parallel/thread_pool.hpp"
#include "support/fixtures.hpp"

namespace eofkit::parallel {
namespace {

using test::fails_with;
using test::world;

TEST(RanksAgreement, AFaultOnTheLastRankIsThrownOnAll) {
  const int last = world().size() - 1;
  EXPECT_TRUE(fails_with(ErrorKind::input, {fmt::format("from {}", last)}, [&] {
    world().agree([&] {
      if (world().rank() == last) throw input_error("from {}", last);
    });
  }));
  EXPECT_TRUE(fails_with(ErrorKind::other, {"out of memory"}, [&] {
    world().agree([&] {
      if (world().rank() == last) throw std::bad_alloc();
    });
  }));
}

TEST(RanksAgreement, StructuredValuesReachEveryRank) {
  using Names = std::vector<std::string>;
  const std::vector<Names> all = world().all_gather(Names(world().rank(), "file"));
  for (int rank = 0; rank < world().size(); ++rank) EXPECT_EQ(all.at(rank), Names(rank, "file"));
  EXPECT_EQ(world().from_root([] { return std::optional<Names>({"a", ""}); }), (Names{"a", ""}));
  EXPECT_EQ(world().sum_before(2), 2 * world().rank());
}

struct Parcel {
  std::string name;
  std::vector<Range> ranges;
  Reduce operation = Reduce::sum;
  void serialize(auto& archive) { archive(name, ranges, operation); }
};

// Checkpoints of format 1 hold these bytes.
TEST(Archive, GivesSizesAndMembersWithNothingBetween) {
  const std::vector<std::byte> bytes = pack(Parcel{"name", {{1, 2}}, Reduce::max});
  using namespace std::string_literals;
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
            "\4\0\0\0\0\0\0\0name\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\2\0\0\0"s);
  std::span<const std::byte> rest = bytes;
  EXPECT_EQ(unpack<Parcel>(rest).ranges.at(0), (Range{1, 2}));
  EXPECT_TRUE(rest.empty());
  EXPECT_ANY_THROW((void)unpack<Parcel>(rest));
}

TEST(RanksCollectives, BuffersLongerThanOneCallGoInPieces) {
  const Communicator comm(world().handle(), 3 * bytes_of<double>);
  std::vector<Index> counts;
  std::vector<double> all;
  for (int rank = 0; rank < comm.size(); ++rank) {
    counts.push_back(rank == 1 ? 0 : 7 + rank);
    for (Index i = 0; i < counts.back(); ++i) all.push_back(real(std::ssize(all)));
  }
  const std::span<const double> own =
      std::span(all).subspan(comm.sum_before(counts[comm.rank()]), counts[comm.rank()]);
  EXPECT_EQ(comm.concatenate(own), all);

  std::vector<double> sums = all;
  comm.all_reduce(sums, Reduce::sum);
  const std::vector<double> part = comm.sum_and_scatter(all, counts);
  EXPECT_EQ(comm.concatenate(part), sums);
  EXPECT_EQ(sums.back(), all.back() * comm.size());
  EXPECT_EQ(comm.from_root([&] { return all; }), all);
}

TEST(RanksMailbox, DeliversEverythingThroughASmallWindowFromSeveralThreads) {
  constexpr Index messages = 40;
  std::atomic<Index> received = 0;
  std::atomic<Index> intact = 0;
  Mailbox mailbox(world(), 100'000, [&](std::span<const std::byte> message) {
    ++received;
    intact +=
        std::ranges::count(message, static_cast<std::byte>(message.size())) == std::ssize(message) ? 1 : 0;
  });
  ThreadPool pool(2);
  pool.share(messages * (world().size() - 1), [&](Range share, int /*worker*/) {
    for (Index i = share.begin; i < share.end; ++i) {
      const auto to = static_cast<int>((world().rank() + 1 + i / messages) % world().size());
      mailbox.post(to, 1 + i * i * 31 % 150'000, [](std::span<std::byte> message) {
        std::ranges::fill(message, static_cast<std::byte>(message.size()));
      });
    }
  });
  mailbox.finish();
  EXPECT_EQ(received, messages * (world().size() - 1));
  EXPECT_EQ(intact, received);
}

TEST(ThreadPool, PassesOnAWorkersExceptionAndStaysUsable) {
  ThreadPool pool(3);
  EXPECT_TRUE(fails_with(ErrorKind::input, {"two"}, [&] {
    pool.run([](int worker) {
      if (worker == 2) throw input_error("two");
    });
  }));
  std::atomic<Index> covered = 0;
  pool.share(100, [&](Range share, int /*worker*/) { covered += share.size(); });
  EXPECT_EQ(covered, 100);
}

}  // namespace
}  // namespace eofkit::parallel
