#include <gtest/gtest.h>

#include "core/error.hpp"
#include "core/journal.hpp"

namespace eofkit {
namespace {

TEST(Phrase, EachFrontEndWordsTheOptions) {
  const Error error = input_error("Use <gaps mean>, <min-valid {}>, <var> or <trust-values true>.", 0.5);
  EXPECT_STREQ(error.what(), "Use --gaps mean, --min-valid 0.5, -v or --trust-values.");
  EXPECT_EQ(error.worded(Wording::keywords), "Use gaps='mean', min_valid=0.5, var= or trust_values=True.");
  EXPECT_EQ(error.options(), (std::vector<std::string>{"gaps", "min-valid", "var", "trust-values"}));
}

TEST(Phrase, AUsersTextStaysText) {
  const Error error = input_error("{} is empty.", "a <lat> --lon 3.nc");
  EXPECT_EQ(error.worded(Wording::keywords), "a <lat> --lon 3.nc is empty.");
  EXPECT_TRUE(error.options().empty());
}

TEST(Phrase, OptionsSurviveAnAddedSubject) {
  try {
    about("a.nc", [] { throw input_error("add <missing={}>.", -999); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "a.nc: add --missing=-999.");
    EXPECT_EQ(error.worded(Wording::keywords), "a.nc: add missing=-999.");
  }
}

TEST(Phrase, NoticesAreStoredWithFlagsHoweverTheyAreHeard) {
  std::string heard;
  Journal journal({.notice = [&](std::string_view text) { heard = text; }, .wording = Wording::keywords});
  journal.notice("Try <anomaly {}>.", "daily");
  EXPECT_EQ(heard, "Try anomaly='daily'.");
  EXPECT_EQ(journal.notices(), std::vector<std::string>{"Try --anomaly daily."});
}

}  // namespace
}  // namespace eofkit
