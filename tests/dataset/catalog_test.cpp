#include "dataset/catalog/catalog.hpp"

#include <filesystem>

#include "dataset/catalog/field.hpp"
#include "support/fixtures.hpp"

namespace eofkit::dataset {
namespace {

using test::world;

class RanksCatalog : public test::WithFolder {
 protected:
  /// Three files of four steps, whose names run against time.
  void SetUp() override {
    WithFolder::SetUp();
    world().from_root([&] {
      for (Index i = 0; i < 3; ++i)
        test::write_field(file_at(i), linalg::Dense(24, 12), 4, {8 - 4 * i, 12 - 4 * i},
                          {.single_precision = i == 1});
    });
  }

  [[nodiscard]] std::string file_at(Index i) const { return path(fmt::format("{}.nc", i)); }
  [[nodiscard]] FieldRequest request_with(const std::string& steps) const {
    FieldRequest request{{file_at(0), file_at(1), file_at(2)}};
    for (const std::string& slice : {std::string("lon=1:4"), steps})
      request.input.slices.push_back(spec::given("isel", slice, cf::parse_slice).value());
    return request;
  }
};

void expect_same(Field& found, Field& expected) {
  EXPECT_EQ(parallel::pack<Domain>(found), parallel::pack<Domain>(expected));
  EXPECT_EQ(parallel::pack(found.timeline), parallel::pack(expected.timeline));
  ASSERT_EQ(parallel::pack(found.files), parallel::pack(expected.files));
  for (std::size_t i = 0; i < found.files.size(); ++i) {
    EXPECT_EQ(found.files[i].first_step, expected.files[i].first_step);
    EXPECT_EQ(found.files[i].steps, expected.files[i].steps);
    EXPECT_EQ(found.files[i].columns, expected.files[i].columns);
  }
}

TEST_F(RanksCatalog, OncePackedItGivesAnyChoiceOfSamplesWithoutItsFiles) {
  Journal journal;
  const std::vector requests = {request_with("time=0:"), request_with("time=5:11:2")};
  std::vector<Field> opened = open_fields(world(), requests, journal);
  const std::vector<std::byte> bytes =
      parallel::pack(scan_files(world(), std::span(requests).first(1), journal)[0]);
  world().from_root([&] {
    for (const std::string& file : requests[0].paths) std::filesystem::remove(file);
  });

  for (std::size_t i = 0; i < requests.size(); ++i) {
    std::span<const std::byte> rest = bytes;
    Field field = select_field(world(), parallel::unpack<Catalog>(rest), requests[i], journal);
    expect_same(field, opened[i]);
    EXPECT_EQ(field.selected_points, 4 * 3);
    EXPECT_EQ(field.columns(), i == 0 ? 12 : 3);
    EXPECT_EQ(field.files.size(), i == 0 ? 3 : 2);
    EXPECT_EQ(field.files[field.timeline.samples[0].file].path, file_at(i == 0 ? 2 : 1));
  }
}

}  // namespace
}  // namespace eofkit::dataset
