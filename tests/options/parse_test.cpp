#include <fstream>

#include "models/scratch.hpp"
#include "support.hpp"

namespace telescope {
namespace {

const std::vector<Option> options{{"rate", 0.05, ""},
                                  {"strike", std::vector{100.0}, ""},
                                  without_default<std::vector<double>>("costs", ""),
                                  without_default<std::vector<std::string>>("eps", ""),
                                  {"seed", std::uint64_t{1}, ""},
                                  {"greeks", false, ""},
                                  choice("kind", {"call", "put"}, ""),
                                  without_default<std::string>("exec", ""),
                                  without_default<std::string>("config", "")};

Parameters from_config(const std::string& text, const std::string& more = "") {
  const Scratch folder;
  std::ofstream(folder.path() + "/job.ini", std::ios::binary) << text;
  Parameters parameters = parse_options(options, words_of("--config " + folder.path() + "/job.ini" + more));
  parameters.values.erase("config");
  return parameters;
}

TEST(Parse, ReadsValuesAsPeopleTypeThem) {
  const Parameters given = parse_options(
      options, words_of("--rate -0.01 --strike=+90,1e2 --strike 110 --greeks --seed 18446744073709551615"));
  EXPECT_EQ(given.number("rate"), -0.01);
  EXPECT_EQ(given.get<std::vector<double>>("strike"), (std::vector<double>{90, 100, 110}));
  EXPECT_EQ(given.get<std::uint64_t>("seed"), ~0ULL);
  EXPECT_TRUE(given.flag("greeks"));
  EXPECT_EQ(parse_options(options, words_of("--seed 1e6")).get<std::uint64_t>("seed"), 1'000'000);
}

TEST(Parse, FaultsNameTheOptionAndTheValue) {
  for (const auto& [words, message] : std::vector<std::pair<std::string, std::string>>{
           {"--strik 90", "unknown option --strik (did you mean --strike?)"},
           {"--raet=1", "did you mean --rate?"},
           {"--rate nan", "--rate nan: must be a finite number"},
           {"--rate 5%", "--rate 5%: must be a number"},
           {"--rate 0,05", "--rate 0,05"},
           {"--rate +-1", "--rate +-1"},
           {"--rate 1 --rate 2", "given more than once"},
           {"--rate --greeks", "--rate"},
           {"--rate", "--rate"},
           {"--strike 90,", "--strike 90,: a comma has nothing beside it"},
           {"--strike 1,000", "--strike 1,000: a comma separates values"},
           {"--volume 1", "--help lists them"},
           {"--seed -1", "--seed -1"},
           {"--seed 1.5", "--seed 1.5"},
           {"--seed 18446744073709551616", "--seed 18446744073709551616"},
           {"--kind Call", "--kind Call: must be one of call, put"},
           {"-rate 1", "unexpected word '-rate'"},
           {"--config /no/such/file", "No such file"},
       }) {
    EXPECT_TRUE(
        contains(message_of([&, &words = words] { parse_options(options, words_of(words)); }), message));
  }
}

TEST(Parse, ACommaWithinANumberIsRefused) {
  for (const auto& [option, text] :
       std::vector<std::pair<std::string, std::string>>{{"strike", "1,250.50"},
                                                        {"strike", "1,250"},
                                                        {"strike", "900,1,100"},
                                                        {"strike", "1,250, 1,300"},
                                                        {"strike", "1.250,50"},
                                                        {"strike", "100,5"},
                                                        {"strike", "0,95"},
                                                        {"strike", "1,05"},
                                                        {"strike", "97,5,102,5"},
                                                        {"strike", "1,5, 2,5"},
                                                        {"costs", "1,250.50"},
                                                        {"costs", "8,1,024"},
                                                        {"eps", "price=1,5"}}) {
    const Words words{"--" + option, text};
    EXPECT_TRUE(contains(message_of([&] { parse_options(options, words); }), "looks like one number"))
        << text;
  }
}

TEST(Parse, TheSpotTellsANumberFromAList) {
  const auto parse = [](const std::string& words) { parse_options(gbm_model().options, words_of(words)); };
  for (const char* words :
       {"--s0 38000 --strike 38,250", "--s0 45000 --strike 45,250.50", "--s0 4500 --strike 4,500",
        "--s0 1e6 --strike 1,250,500", "--s0 4 --strike 4,25", "--s0 1250 --strike 1,250.50,100"})
    EXPECT_TRUE(contains(message_of([&] { parse(words); }), "looks like one number")) << words;
  for (const char* list : {"100,40", "100,40,90", "10,100,200", "20,120,220", "50,100.5", "100,200.5",
                           "5,100", "4,50", "38,250"})
    EXPECT_NO_THROW(parse(std::string("--strike ") + list)) << list;
}

TEST(Parse, OrdinaryListsAreNot) {
  for (const char* text :
       {"90,100,110", "110,100,90", "95,102.5", "97.5,100,102.5", "0,100", "20,30", "100,900", "10,100,1000",
        "100,90", "100,80,60,20", "1,2,5", "0.9,1,1.1", "1, 250.50", "90,100, 110", "1,1e3", "100,110,90"}) {
    EXPECT_NO_THROW(parse_options(options, {"--strike", text})) << text;
  }
  for (const char* words :
       {"--costs 1,100", "--costs 4,8,16,128", "--costs 1,100.5", "--costs 0,1", "--costs 3,1",
        "--strike 1 --strike 250.50", "--eps price=1,0.5", "--eps price=1 --eps 5"}) {
    EXPECT_NO_THROW(parse_options(options, words_of(words))) << words;
  }
}

TEST(Parse, ConfigFilesAsPeopleSaveThemGiveOneResult) {
  const Parameters clean =
      parse_options(options, words_of("--rate 0.02 --strike 90,100 --kind put --greeks"));
  for (const char* text : {
           "rate=0.02\nstrike=90,100\nkind=put\ngreeks=true\n",
           "[job] ; mine\nrate=0.02 ; a year\nstrike=90,100\nkind=put\ngreeks=true\n",
           "\xEF\xBB\xBFrate = 0.02\r\nstrike = 90, 100\r\n\r\nkind = put\r\ngreeks = Yes",
           "# a job\n; of mine\n[model]\n  rate\t= 0.02  # a year\nstrike = 90\nstrike = 100\n[more]\nkind = "
           "\"put\"\n--greeks = 1\n",
       }) {
    EXPECT_EQ(from_config(text).values, clean.values) << text;
  }
  EXPECT_EQ(from_config("exec = \"a\" ${x#-} ' #' \"b\" # why").text("exec"), "\"a\" ${x#-} ' #' \"b\"");
  EXPECT_EQ(from_config("strike = 1\nstrike = 2", " --strike 3").get<std::vector<double>>("strike"),
            std::vector{3.0});
}

TEST(Parse, ConfigFaultsNameTheLine) {
  using namespace std::string_literals;
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"\nrat = 1", "line 2: unknown option --rat"},
           {"rate: 1", "line 1: expected NAME = VALUE"},
           {"rate = 1\n\nrate = 2", "line 3: --rate 1 and 2: given more than once"},
           {"rate = 0,02", "line 1: --rate 0,02"},
           {"strike = 1,250.50", "line 1: --strike 1,250.50: a comma"},
           {"greeks = maybe", "must be true or false"},
           {"greeks =", "line 1: greeks has no value"},
           {"exec = “solver”", "use straight quotes"},
           {"rate\u00a0= 1", R"(not plain ASCII: "rate\xa0= 1")"},
           {"\xFF\xFEr\0a\0"s, "UTF-8"},
       }) {
    EXPECT_TRUE(contains(message_of([&text = text] { from_config(text); }), message));
  }
}

}  // namespace
}  // namespace telescope
