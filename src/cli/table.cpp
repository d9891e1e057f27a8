#include "cli/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {
namespace {

std::string brief(double value, int digits = 3) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}g}", value, digits);
}

// Down to the second digit of the error.
std::string to_precision(double value, double error) {
  if (!(error > 0) || value == 0) return brief(value, 12);
  const double digits = std::floor(std::log10(std::abs(value))) - std::floor(std::log10(error)) + 2;
  return fmt::format("{:#.{}g}", value, static_cast<int>(std::clamp(digits, 3.0, 17.0)));
}

std::string name_of(const LevelResult& row) {
  return row.index.empty() ? std::to_string(row.level) : fmt::format("{}", fmt::join(row.index, ","));
}
const char* term_heading(const Report& report) {
  return report.options.method == Method::mimc ? "index" : "level";
}

// Defaults too, since one that was overlooked changes the answer.
std::string parameter_lines(const Parameters& parameters) {
  std::string text, line;
  for (const auto& [name, value] : parameters.values) {
    if (value == Value(false)) continue;
    std::string shown = format_value(value);
    if (shown.size() > 60) shown = shown.substr(0, shown.find_last_of(", /", 50) + 1) + "...";
    const std::string item = value == Value(true) ? " --" + name : fmt::format(" --{} {}", name, shown);
    if (!line.empty() && line.size() + item.size() > 100) text += ' ' + std::exchange(line, "") + '\n';
    line += item;
  }
  return line.empty() ? text : text + ' ' + line + '\n';
}

std::string outputs_table(const Report& report) {
  const std::string interval = fmt::format("{:g}% interval", 100 * report.options.confidence);
  Rows rows{{"output", "estimate", "std error", "bias", "basis", "rmse", "target", interval}};
  for (const OutputResult& o : report.outputs) {
    const double error = (o.interval[1] - o.interval[0]) / 4;
    rows.push_back(
        {o.name, to_precision(o.estimate, error), brief(o.std_error, 2), brief(o.bias, 2), o.bias_basis,
         brief(o.rmse), brief(o.target),
         fmt::format("[{}, {}]", to_precision(o.interval[0], error), to_precision(o.interval[1], error))});
  }
  const char* kind =
      report.command == "plan"
          ? "The estimate and its interval are the pilot's; the errors are forecasts for the planned run."
      : report.interval_kind == "sequential"
          ? "The sample counts came from these same samples, so it is asymptotic."
          : "The sample counts were fixed in advance, so it is the usual interval.";
  const LevelResult& thinnest = *std::ranges::min_element(report.levels, {}, &LevelResult::samples);
  std::string unseen;
  if (report.rarest_event < 1) {
    unseen =
        fmt::format("An event rarer than 1 in {:.0f} samples may have gone unseen", 1 / report.rarest_event);
    if (report.levels.size() > 1) {
      unseen += fmt::format("; on {} {} alone, 1 in {}", term_heading(report), name_of(thinnest),
                            std::max<std::uint64_t>(thinnest.samples / 3, 1));
    }
    unseen += ".\n";
  }
  return fmt::format("{}The interval covers the sampling error, not the bias.\n{}\n{}", format_columns(rows),
                     kind, unseen);
}

std::string levels_table(const Report& report) {
  Rows rows{{term_heading(report), "samples", "cost each", "seconds", "mean", "variance", "kurtosis"}};
  for (const LevelResult& l : report.levels) {
    rows.push_back({name_of(l), std::to_string(l.samples), brief(l.cost, 6), brief(l.seconds),
                    brief(l.mean.at(0), 5), brief(l.variance.at(0), 4), brief(l.kurtosis.at(0))});
  }
  return format_columns(rows);
}

std::string convergence_table(const Report& report, std::size_t k) {
  Rows rows{{term_heading(report), "mean P", "var P", "mean dP", "var dP", "kurtosis", "check", "cost",
             "seconds each"}};
  for (const LevelResult& l : report.levels) {
    rows.push_back({name_of(l), brief(l.fine_mean.at(k), 6), brief(l.fine_variance.at(k), 4),
                    brief(l.mean.at(k), 4), brief(l.variance.at(k), 4), brief(l.kurtosis.at(k)),
                    brief(l.inconsistency.at(k), 2), brief(l.cost, 6),
                    brief(l.seconds / static_cast<double>(l.samples))});
  }
  return fmt::format("{}, {} samples a level\n{}\n", report.outputs[k].name, report.levels.at(0).samples,
                     format_columns(rows));
}

std::string rates_lines(const Report& report) {
  const auto rate = [](double value, double error) {
    return std::isnan(value) ? "unknown" : fmt::format("{:.2f} ± {:.2f}", value, error);
  };
  const auto all = [&](const Rates& rates) {
    return fmt::format("alpha {}, beta {}, gamma {}", rate(rates.alpha, rates.alpha_error),
                       rate(rates.beta, rates.beta_error), rate(rates.gamma, rates.gamma_error));
  };
  std::string text;
  for (std::size_t d = 0; d < report.direction_rates.size(); ++d)
    text += fmt::format("Rates in direction {}: {}.\n", d + 1, all(report.direction_rates[d]));
  if (!text.empty()) return text;
  return fmt::format("Rates: {}; the cost they predict: {}.\n", all(report.rates), report.rates.complexity);
}

std::string reduction_line(const Reduction& reduction) {
  if (reduction.methods == "none") return "";
  const std::string drift = reduction.drift != 0 ? fmt::format(" (drift {:g})", reduction.drift) : "";
  return fmt::format("Variance reduction: {}{}; its pilot showed a gain of {}.\n", reduction.methods, drift,
                     brief(reduction.gain));
}

std::string cost_lines(const Report& report) {
  std::string text;
  for (const auto& [level, reason] : report.dropped_levels)
    text += fmt::format("Level {} was dropped: {}.\n", level, reason);
  if (report.training_cost > 0) text += fmt::format("Training cost {}.\n", brief(report.training_cost, 4));
  text += fmt::format("Cost {}", brief(report.cost, 4));
  if (report.command == "plan")
    text += fmt::format(", about {} of one core", format_duration(report.core_seconds));
  if (report.options.method == Method::mc) return text + ".\n";
  text += fmt::format("; plain Monte Carlo would cost about {}, {} times as much.\n",
                      brief(report.single_level_cost), brief(report.saving));
  if (report.command == "plan") return text;
  return text + fmt::format("The finer levels moved {} by {:+.4g} from the mean of level {}.\n",
                            report.outputs.at(0).name, report.outputs.at(0).correction,
                            report.levels.at(0).level);
}

}  // namespace

std::string format_columns(const Rows& rows, bool numbers) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) widths[j] = std::max(widths[j], row[j].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) {
      text += numbers && j > 0 ? fmt::format("  {:>{}}", row[j], widths[j])
                               : fmt::format("  {:<{}}", row[j], j + 1 < row.size() ? widths[j] : 0);
    }
    text += '\n';
  }
  return text;
}

std::string format_duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.3g} s", seconds < 1 ? seconds : std::round(seconds * 10) / 10);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 172800 ? fmt::format("{:.1f} h", seconds / 3600)
                          : fmt::format("{:.4g} days", seconds / 86400);
}

std::string format_report(const Report& report) {
  std::string text = fmt::format("{}, seed {}: {}\n{}\n", report.model, report.seed, report.status,
                                 parameter_lines(report.parameters));
  if (report.levels.empty()) return text;
  if (report.command == "diagnose") {
    for (std::size_t k = 0; k < report.outputs.size(); ++k) text += convergence_table(report, k);
    text +=
        "dP is fine less coarse. The check is the coarse mean less the fine mean one level down, in standard "
        "errors.\n";
    text += rates_lines(report);
    if (report.warnings.empty() && report.rates.beta > 0)
      text += "The levels telescope, the variance decays and the kurtosis is in hand.\n";
  } else {
    text += outputs_table(report) + '\n' + levels_table(report) + '\n';
    if (report.levels.size() > 2) text += rates_lines(report);
    text += cost_lines(report);
  }
  text += reduction_line(report.variance_reduction);
  return text + fmt::format("{} on {} worker{}, {:.0f}% of it sampling.\n",
                            format_duration(report.wall_seconds), report.workers,
                            report.workers == 1 ? "" : "s", 100 * report.efficiency);
}

}  // namespace telescope
