// Any executable as a model. For each call it reads `level sample x1 … xn` and writes one line of outputs.
// The coarse call of a sample gets the first inputs of its fine call, which is the coupling.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <boost/algorithm/string.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>
#include <memory>
#include <mutex>
#include <span>

#include "models/catalogue.hpp"
#include "models/child.hpp"
#include "models/scratch.hpp"
#include "telescope/error.hpp"
#include "telescope/sample.hpp"

namespace telescope {
namespace {

constexpr double most_inputs = 1e7;

struct Call {
  std::size_t sample;  // within the block
  bool coarse;
  std::string line;
};

std::string excerpt(const std::string& line) {
  return line.size() > 200 ? line.substr(0, 200) + "..." : line;
}

std::vector<double> parse_reply(const std::string& line, std::size_t outputs) {
  std::vector<std::string> words;
  const auto separates = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == ','; };
  boost::split(words, boost::trim_copy_if(line, separates), separates, boost::token_compress_on);
  std::vector<double> values;
  for (std::string& word : words) {
    std::ranges::replace_if(
        word, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // Fortran's exponent,
    const std::size_t sign = word.size() - 4;                     // which loses its letter at three digits
    if (word.size() > 5 && (word[sign] == '-' || word[sign] == '+') && std::isdigit(word[sign - 1]) != 0)
      word.insert(sign, "e");
    double value = 0;
    const auto [stop, error] =
        std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), word.data() + word.size(), value);
    if (error == std::errc() && stop == word.data() + word.size() && std::isfinite(value))
      values.push_back(value);
  }
  if (values.size() == outputs && words.size() == outputs) return values;
  throw ChildFault(fmt::format("replied '{}', which is not {} finite number{}", excerpt(line), outputs,
                               outputs == 1 ? "" : "s"));
}

class CommandModel : public Model {
 public:
  explicit CommandModel(const Parameters& p)
      : command_(p.text("exec")),
        inputs_(p.get<std::vector<double>>("inputs")),
        costs_(p.has("costs") ? p.get<std::vector<double>>("costs") : inputs_),
        bounds_(p.has("bounds") ? p.get<std::vector<double>>("bounds") : std::vector<double>{}),
        afresh_(p.flag("process-per-sample")),
        retries_(p.get<std::uint64_t>("retries")),
        timeout_(p.has("sample-timeout") ? p.number("sample-timeout")
                                         : std::numeric_limits<double>::infinity()) {
    const auto refuse = [&](const char* option, const std::string& cause) {
      throw InputError(fmt::format("--{} {}: {}", option, format_value(p.at(option)), cause));
    };
    if (boost::trim_copy(command_).empty()) refuse("exec", "must be a command");
    if (!std::ranges::all_of(inputs_, [](double n) { return n == std::floor(n); }))
      refuse("inputs", "must be whole numbers, with no thousands separators");
    if (!std::ranges::is_sorted(inputs_))
      refuse("inputs", "a level cannot have fewer inputs than the one below it");
    if (costs_.size() != inputs_.size())
      refuse("costs", fmt::format("needs one for each of the {} levels of --inputs", inputs_.size()));
    if (!bounds_.empty() && (bounds_.size() != 2 || bounds_[0] >= bounds_[1]))
      refuse("bounds", "must be LOW,HIGH, with LOW below HIGH");
    if (afresh_) command_ = with_absolute_program(command_);

    traits_ = {.outputs = {},
               .last_level = static_cast<int>(inputs_.size()) - 1,
               .top_is_exact = p.flag("top-is-exact"),
               .weak_order = p.has("weak-order") ? std::optional(p.number("weak-order")) : std::nullopt};
    traits_.pace.batch =
        afresh_ ? 1 : static_cast<std::uint64_t>(std::clamp(1e5 / inputs_.back(), 1.0, 256.0));
    for (const std::string& name : p.get<std::vector<std::string>>("outputs")) {
      if (name.empty() || std::ranges::count(traits_.outputs, name, &Output::name) > 0)
        refuse("outputs", "must be distinct names");
      traits_.outputs.push_back({name});
    }
  }

  [[nodiscard]] ModelTraits traits() const override { return traits_; }
  [[nodiscard]] double cost(Term term) const override {
    return costs_[term.level] + (term.coupled() ? costs_[term.coarse] : 0);
  }
  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/, double chance) const override {
    return bounds_.empty() ? std::nullopt : std::optional((bounds_[1] - bounds_[0]) * chance);
  }
  void interrupt() const override { interrupted_ = true; }

  void sample(Block& block) const override {
    const std::vector<Call> calls = write_calls(block);
    std::uint64_t attempts = 0;
    for (std::span<const Call> left = calls; !left.empty();) {
      const std::size_t before = left.size();
      const std::optional<std::string> fault = attempt(block, left);
      attempts = (left.size() < before ? 0 : attempts) + (fault ? 1 : 0);
      if (!fault || (attempts <= retries_ && !interrupted_)) continue;
      throw SampleError(
          block.first() + left.front().sample,
          fmt::format("in {} attempt{} at the {} call, the command {}", attempts, attempts == 1 ? "" : "s",
                      left.front().coarse ? "coarse" : "fine", *fault));
    }
  }

 private:
  std::vector<Call> write_calls(Block& block) const {
    std::vector<Call> calls;
    const Term term = block.term();
    one_by_one(block, [&](Sample<double>& sample) {
      const std::size_t at = sample.index() - block.first();
      fmt::memory_buffer inputs;
      std::size_t coarse_end = 0;
      for (std::size_t n = 1; n <= static_cast<std::size_t>(inputs_[term.level]); ++n) {
        fmt::format_to(std::back_inserter(inputs), " {}", sample.normal());
        if (term.coupled() && n == static_cast<std::size_t>(inputs_[term.coarse])) coarse_end = inputs.size();
      }
      const auto line = [&](int level, std::size_t end) {
        return fmt::format("{} {}{}\n", level, sample.index(), std::string_view(inputs.data(), end));
      };
      calls.push_back({at, false, line(term.level, inputs.size())});
      if (term.coupled()) calls.push_back({at, true, line(term.coarse, coarse_end)});
    });
    return calls;
  }

  /// Makes calls with one child, and drops from `left` those that it answered. Returns what went wrong.
  std::optional<std::string> attempt(Block& block, std::span<const Call>& left) const {
    const std::optional<Scratch> scratch = afresh_ ? std::make_optional<Scratch>() : std::nullopt;
    std::unique_ptr<Child> child = afresh_ ? nullptr : idle_child();
    if (!child) child = std::make_unique<Child>(command_, scratch ? scratch->path() : "", interrupted_);
    const std::span<const Call> sent = left.first(afresh_ ? 1 : left.size());
    try {
      if (!afresh_) child->begin_line(sent.front().line.front(), timeout_);
      require_silence(*child, block.first() + sent.front().sample);
      for (const Call& call : sent)
        child->send(std::string_view(call.line).substr(!afresh_ && &call == &sent.front() ? 1 : 0), afresh_);
      for (const Call& call : sent) {
        const std::vector<double> values = parse_reply(child->read_line(timeout_), traits_.outputs.size());
        require_in_bounds(values);
        if (afresh_) child->finish(timeout_);
        for (std::size_t k = 0; k < values.size(); ++k)
          (call.coarse ? block.coarse(k) : block.fine(k))[call.sample] = values[k];
        left = left.subspan(1);
      }
    } catch (const ChildFault& fault) {
      const std::string words = child->last_words();
      return fault.what() +
             std::string(afresh_ ? " (in an empty scratch folder, where a relative path finds nothing)"
                                 : "") +
             (words.empty() ? "" : ". Its stderr ended with:\n" + words);
    }
    require_silence(*child, block.first() + sent.back().sample);
    const std::lock_guard lock(mutex_);
    if (!afresh_) idle_.push_back(std::move(child));
    return std::nullopt;
  }

  void require_in_bounds(const std::vector<double>& values) const {
    for (const double value : values) {
      if (bounds_.empty() || (bounds_[0] <= value && value <= bounds_[1])) continue;
      throw ChildFault(
          fmt::format("replied {}, which is outside its bounds, {} to {}", value, bounds_[0], bounds_[1]));
    }
  }

  // After an extra line no reply can be matched with its call, so this is not tried again.
  static void require_silence(Child& child, std::uint64_t index) {
    const std::optional<std::string> line = child.stray_line();
    if (!line) return;
    throw SampleError(
        index, fmt::format("the command wrote an extra line, '{}'. It must write one line for each that "
                           "it reads, and anything else to stderr",
                           excerpt(*line)));
  }

  std::unique_ptr<Child> idle_child() const {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Child> child = std::move(idle_.back());
    idle_.pop_back();
    return child;
  }

  std::string command_;
  std::vector<double> inputs_, costs_, bounds_;
  bool afresh_;
  std::uint64_t retries_;
  double timeout_;
  ModelTraits traits_;
  mutable std::atomic<bool> interrupted_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Child>> idle_;
};

Option in_role(Role role, Option option) {
  option.role = role;
  return option;
}

}  // namespace

ModelDefinition command_model() {
  return {
      "command",
      "any executable that answers a line of normals with a line of outputs",
      R"(--exec 'while read -r level sample x rest; do echo "$x"; done' --inputs 1 --top-is-exact --eps 0.05)",
      {
          in_role(Role::runs_code, without_default<std::string>(
                                       "exec", "the shell command; it reads 'level sample x1 ... xn'")),
          without_default<std::vector<double>>("inputs", "each level's number of standard normal inputs",
                                               {1, most_inputs}),
          {"outputs", std::vector<std::string>{"value"}, "names of the numbers in a reply"},
          without_default<std::vector<double>>("costs", "each level's cost of one call (default: its inputs)",
                                               positive),
          {"top-is-exact", false, "the last level is the target, so it has no bias"},
          without_default<double>("weak-order", "the bias falls by 2 to this power a level", positive),
          without_default<std::vector<double>>(
              "bounds", "LOW,HIGH of every output, which bound what a rare event can add"),
          {"process-per-sample", false, "start the command for each call, in a scratch folder of its own"},
          in_role(Role::operational, {"retries", std::uint64_t{2}, "further attempts at a call that fails"}),
          in_role(
              Role::operational,
              without_default<double>("sample-timeout", "seconds after which a call has failed", positive)),
      },
      construct<CommandModel>};
}

}  // namespace telescope
