// The forms of a text table, each through both of its readers where it suits both.

#include <fstream>

#include "dataset/tables/row_table.hpp"
#include "dataset/tables/sites.hpp"
#include "support/fixtures.hpp"

namespace eofkit::dataset {
namespace {

class Table : public test::WithFolder {
 protected:
  [[nodiscard]] std::string saved(const std::string& text) const {
    std::ofstream(path("table.csv")) << text;
    return path("table.csv");
  }
  [[nodiscard]] std::string sites_in(const std::string& text) const {
    std::string found;
    for (const Site& site : read_sites(saved(text)))
      found += fmt::format("{}|{}|{};", site.name, site.latitude, site.longitude);
    return found;
  }
  [[nodiscard]] std::string rows_in(const std::string& text) const {
    std::string found;
    read_row_table(saved(text), 2, [&](const RowRecord& record) {
      found += fmt::format("{}|{}|{};", record.row, record.latitude, record.longitude);
    });
    return found;
  }
};

TEST_F(Table, BothReadersTakeTheSameForms) {
  for (const std::string form : {
           "{0},lat,lon\n0,-1.5,20\n1,3,-40\n",
           "# {0} lat lon\n0 -1.5 20\n# A note, of 2020\n1 3 -40\n",
           "\"Best\" places, 2020\n\n{0};Latitude (Grad);lng\n0;1,5S;20°\n1;3 N;40°W\nTotal;1,5;-20\n",
           "{0},\"lat\n(degrees)\",lon\n-,degrees_north,degrees_east\n\"0\", \"-1.5\" ,'20'\n1,3,\u221240",
           "\t{0}\tlat\tlon\n\t0\t-1.5\t20\n\t1\t3\t-40\nTotal\t1.5\t-20\n",
           "#\"{0}\",\"lat\",\"lon\"\n0,-1.5,20\n1,3,-40\n",
           "{0} lat lon\n0, -1.5, 20\n1, 3, -40\n",
           "lon,note,{0},lat\n20,a; b,0,-1.5\n-40,5\" pipe,1,3\n",
       }) {
    EXPECT_EQ(sites_in(fmt::format(fmt::runtime(form), "name")), "0|-1.5|20;1|3|-40;") << form;
    EXPECT_EQ(rows_in(fmt::format(fmt::runtime(form), "row")), "0|-1.5|20;1|3|-40;") << form;
  }
}

TEST_F(Table, AnEmptyFirstFieldKeepsItsColumn) {
  EXPECT_EQ(sites_in("name\tlat\tlon\theight\n\t62\t10\t5\n"), "62N_10E|62|10;");
  EXPECT_EQ(rows_in("\tlat\tlon\n0\t1\t2\n1\t3\t4\n"), "0|1|2;1|3|4;");
}

TEST_F(Table, ACommentIsAHeaderOnlyIfTheRecordsFitIt) {
  EXPECT_EQ(sites_in("# lon,lat\n10,62\n"), "62N_10E|62|10;");
  EXPECT_EQ(rows_in("# lat for each row\n0 5\n1 6\n"), "0|5|nan;1|6|nan;");
}

TEST_F(Table, MarksForThousandsAreReadOnlyWhereTheyCanBeNothingElse) {
  const auto level_in = [&](const std::string& text) {
    double level = 0;
    read_row_table(saved("row;lat;level\n0;0;" + text), 1,
                   [&](const RowRecord& record) { level = record.level; });
    return level;
  };
  for (const char* text : {"1,210.5", "1.210,5", "1 210,5", "1\u00A0210.5"})
    EXPECT_EQ(level_in(text), 1210.5) << text;
  EXPECT_TRUE(std::isnan(level_in("5.5,10.5")));
  EXPECT_TRUE(test::fails_with(ErrorKind::input, {"thousands"}, [&] { level_in("1,210"); }));
}

TEST_F(Table, NoStationIsLostOrMovedQuietly) {
  for (const auto& [text, cause] : {
           std::pair("name,x,y\nA,10,62\n", "no column named lat"),
           {"name,lat (radians),lon\nA,1,1\n", "in degrees"},
           {"name,lat,lon\nA,NA,NA\nB,1,2\n", "line 2: the latitude 'NA'"},
           {"lat,lon\n64°11'N,51°43'W\n1,2\n", "line 2: the latitude"},
           {"name,lat,lon\nA,1,2\n\"B,3,4\nC,5,6\n", "quote is not closed"},
       }) {
    EXPECT_TRUE(test::fails_with(ErrorKind::input, {cause}, [&, table = text] { (void)sites_in(table); }));
  }
}

}  // namespace
}  // namespace eofkit::dataset
