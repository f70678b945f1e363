#include <filesystem>
#include <fstream>
#include <numeric>

#include <fcntl.h>
#include <netcdf.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/unique_handle.hpp"
#include "io/bytes/staged_file.hpp"
#include "io/file.hpp"
#include "io/formats/formats.hpp"
#include "io/memory_bytes.hpp"
#include "io/memory_file.hpp"
#include "support/fixtures.hpp"

namespace eofkit::io {
namespace {

using test::fails_with;

class Reading : public test::WithFolder {
 protected:
  /// v(time 7, lat 5, lon 6), whose values are their own row-major positions.
  std::string write(const test::Storage& storage) {
    linalg::Dense field(30, 7);
    for (Index i = 0; i < 210; ++i) field(i % 30, i / 30) = real(i);
    test::write_field(path("in.nc"), field, 5, {0, 7}, storage);
    return path("in.nc");
  }

  static std::vector<double> read(const File& file, const Box& box, const std::string& variable = "v") {
    std::vector<double> values(volume(box));
    Workspace workspace;
    file.open(variable)->read(box, std::span(values), workspace);
    return values;
  }
};

TEST_F(Reading, AnyBoxOfAnyLayoutGivesTheSameValues) {
  const Box box = {{2, 7}, {1, 4}, {2, 6}};
  std::vector<double> expected(volume(box));
  for (Index i = 0; i < volume(box); ++i) expected[i] = real(position_in(whole({7, 5, 6}), box, i));
  for (const test::Storage& storage :
       std::vector<test::Storage>{{},
                                  {.format = NC_CLASSIC_MODEL},
                                  {.format = NC_64BIT_OFFSET, .single_precision = true},
                                  {.format = NC_64BIT_DATA},
                                  {.chunks = {3, 2, 4}},
                                  {.single_precision = true, .chunks = {3, 2, 4}, .compressed = true},
                                  {.chunks = {1, 5, 5}, .compressed = true, .checksummed = true}}) {
    const std::string file = write(storage);
    EXPECT_EQ(read(*open_file(file), box), expected);

    // From bytes alone, with all the box's rows or chunks in one batch.
    const auto bytes = test::in_memory(test::contents_of(file));
    std::filesystem::remove(file);
    EXPECT_EQ(read(*open_file(bytes), box), expected);
    EXPECT_EQ(bytes->largest_batch, storage.chunks.empty()
                                        ? Index{5} * 3
                                        : std::ssize(BlockGrid({7, 5, 6}, storage.chunks).blocks_in(box)));
    const Schema schema = open_file(bytes)->schema();
    EXPECT_EQ(schema.find("v")->dimensions, (std::vector<std::string>{"time", "lat", "lon"}));
    EXPECT_EQ(schema.find("v")->chunks, storage.chunks);
    EXPECT_EQ(schema.coordinate("lat")->attributes.text("units"), "degrees_north");
  }
}

TEST_F(Reading, AStoreIsListedAndItsChunksAreAskedForInBatches) {
  test::MemoryBytes::Files files = {{".zgroup", "{}"}, {"v/.zarray", R"({"zarr_format": 2, "shape": [600],
      "chunks": [1], "dtype": "|u1", "fill_value": 255, "order": "C"})"}};
  std::vector<double> expected(600, 255);
  for (int i = 0; i < 600; i += 2) {
    expected[i] = i % 100;
    files[fmt::format("v/{}", i)] = static_cast<char>(i % 100);
  }
  const auto bytes = std::make_shared<test::MemoryBytes>(files);
  EXPECT_EQ(open_file(bytes)->schema().variables.at(0).name, "v");
  EXPECT_EQ(read(*open_file(bytes), {{0, 600}}), expected);
  EXPECT_EQ(bytes->largest_batch, 256);
}

TEST_F(Reading, AnHdf5FileKeepsWritersOutUntilItIsClosedAndIsRefusedWhileOneHasIt) {
  const std::string file = write({});
  const UniqueHandle<int, ::close> writer(::open(file.c_str(), O_RDWR));
  auto opened = open_file(file);
  const auto array = opened->open("v");
  EXPECT_NE(flock(writer.get(), LOCK_EX | LOCK_NB), 0);
  opened.reset();
  ASSERT_EQ(flock(writer.get(), LOCK_EX | LOCK_NB), 0);
  EXPECT_TRUE(fails_with(ErrorKind::input, {"another program is writing"}, [&] { (void)open_file(file); }));
}

TEST_F(Reading, AnArrayInMemoryHasItsNameWhileItIsMounted) {
  std::vector<std::int16_t> values(24);
  std::iota(values.begin(), values.end(), 0);
  const Schema schema = {{{"v", ValueType::int16, {"a", "b", "c"}, {2, 3, 4}}, {"one", ValueType::int16}}};
  {
    // Column-major, and backwards along b.
    const Mount mount(path("held"),
                      std::make_shared<MemoryFile>(
                          schema, std::vector<MemoryFile::Values>{{&values[4], {1, -2, 6}}, {&values[7]}}));
    EXPECT_TRUE(io::exists(path("held")));
    EXPECT_EQ(read(*open_file(path("held")), {{1, 2}, {1, 3}, {2, 4}}),
              (std::vector<double>{15, 21, 13, 19}));
    EXPECT_EQ(read(*open_file(path("held")), {}, "one"), std::vector<double>{7});
  }
  EXPECT_FALSE(io::exists(path("held")));
}

TEST_F(Reading, OnlyTheIndexAndTheWantedChunksOfAShardAreRead) {
  // One shard of four chunks with two bytes each. The last chunk is absent.
  std::ofstream(path("zarr.json")) << R"({"zarr_format": 3, "node_type": "array", "shape": [8],
      "data_type": "uint8", "fill_value": 9, "chunk_key_encoding": "v2",
      "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [8]}},
      "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2], "codecs": ["bytes"],
          "index_codecs": [{"name": "bytes", "configuration": {"endian": "little"}}]}}]})";
  std::string shard = "\1\2\3\4\5\6";
  for (const int number : {0, 2, 2, 2, 4, 2}) shard += static_cast<char>(number) + std::string(7, '\0');
  std::ofstream(path("0"), std::ios::binary) << shard << std::string(16, '\xff');

  const auto array = open_file(path(""))->open("array");
  Workspace workspace;
  std::vector<double> values(3);
  array->read({{5, 8}}, std::span(values), workspace);
  EXPECT_EQ(values, (std::vector<double>{6, 9, 9}));
  EXPECT_EQ(workspace.counts.bytes_read, 64 + 2);
  EXPECT_EQ(workspace.counts.absent_chunks, 1);
  array->read({{0, 3}}, std::span(values), workspace);
  EXPECT_EQ(values, (std::vector<double>{1, 2, 3}));
  EXPECT_EQ(workspace.counts.bytes_read, 64 + 2 + 4);
}

TEST_F(Reading, AClassicFileCutAtAnyByteIsRefused) {
  for (const int format : {NC_CLASSIC_MODEL, NC_64BIT_DATA}) {
    const std::string file = write({.format = format, .single_precision = true});
    for (auto size = std::filesystem::file_size(file) - 1; size >= 4; --size) {
      std::filesystem::resize_file(file, size);
      ASSERT_TRUE(fails_with(ErrorKind::input, {"truncated"}, [&] { (void)open_file(file); })) << size;
    }
  }
}

TEST_F(Reading, NoDamagedByteInAClassicHeaderDoesWorseThanAnInputError) {
  const std::string file = write({.format = NC_64BIT_DATA});
  const std::string original = test::contents_of(file);
  int refused = 0;
  for (std::size_t at = 4; at < 600; ++at) {
    std::string damaged = original;
    damaged[at] = '\x7f';
    std::ofstream(file, std::ios::binary) << damaged;
    try {
      (void)open_file(file)->schema();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::input) << at;
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

using Staging = test::WithFolder;

TEST_F(Staging, AnOlderOutputSurvivesUntilTheCommit) {
  std::ofstream(path("out")) << "old";
  StagedFile(path("out")).write_text("abandoned");
  EXPECT_EQ(files(), std::vector<std::string>{"out"});

  StagedFile file(path("out"));
  file.write_text("new");
  EXPECT_EQ(test::contents_of(path("out")), "old");
  file.commit();
  EXPECT_EQ(test::contents_of(path("out")), "new");
}

TEST_F(Staging, RefusesWhatCannotBecomeAFile) {
  EXPECT_TRUE(
      fails_with(ErrorKind::input, {"absent", "folder"}, [&] { const StagedFile file(path("absent/out")); }));
  EXPECT_TRUE(fails_with(ErrorKind::input, {"folder"}, [&] { const StagedFile file(path("")); }));
  EXPECT_TRUE(
      fails_with(ErrorKind::other, {"free"}, [&] { StagedFile(path("out")).check_room(Index{1} << 60); }));
}

}  // namespace
}  // namespace eofkit::io
