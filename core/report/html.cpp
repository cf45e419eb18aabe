#include "report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "doctor/bearing.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "report/page.hpp"
#include "report/tables.hpp"
#include "report/trends.hpp"
#include "report/verdicts.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMostGroups = 6;
constexpr std::size_t kMostHeatMaps = 6;
constexpr std::size_t kMostTrendCharts = 6;
constexpr std::size_t kMostDigests = 4;
constexpr std::size_t kMostEvents = 10;

/// Those that have something to say: a gate without history or rules has not.
std::vector<const Assessment*> telling(const Story& story) {
  std::vector<const Assessment*> all;
  if (story.gate && story.gate->count(Verdict::kNoHistory) < story.gate->findings.size() &&
      (story.previous || std::ranges::any_of(story.gate->findings, [](const Finding& finding) {
         return !finding.rule.empty();
       }))) {
    all.push_back(&*story.gate);
  }
  if (!story.comparison.findings.empty()) all.push_back(&story.comparison);
  std::ranges::stable_sort(all, {}, [](const Assessment* one) { return !one->fails(); });
  return all;
}

std::string verdict_box(const std::string& text, bool bad, bool doubtful) {
  return element("p", text, bad ? "verdict bad" : doubtful ? "verdict warn" : "verdict");
}

std::string verdicts_html(const Story& story) {
  const CellCounts counts = count_cells(*story.comparison.run);
  std::string html;
  for (const Assessment* one : telling(story)) {
    const bool doubtful = one->count(Verdict::kSuspect) + one->count(Verdict::kInconclusive) > 0 ||
                          !one->judged_any();
    html += verdict_box(
        (one->kind == Assessment::Kind::kGate
             ? "The check " + lowered(one->sentence().substr(0, 1)) + one->sentence().substr(1)
             : one->sentence()),
        one->fails(), doubtful);
  }
  if (html.empty() || counts.failed > 0) {
    html += verdict_box(
        counts_line(counts) +
            (html.empty() ? ". There is no GPU cell, and too little history to judge them." : "."),
        counts.failed > 0, counts.ok == 0);
  }
  return html;
}

std::string digest_html(const Assessment& all, const Digest& digest) {
  const std::string verdict = name_of(digest.verdict);
  return fmt::format(
      "<div class=\"finding\"><p><span class=\"badge "
      "{0}\">{0}</span>{1}</p>\n{2}<details>{3}{4}</details></div>\n",
      verdict, html_escaped(digest.text), bullets(digest_details(all, digest)),
      element("summary", "Reproduce"), element("pre", reproduce_command(all, *digest.worst)));
}

std::string findings_html(const Story& story) {
  std::string html;
  std::set<std::string> said;
  for (const Assessment* one : telling(story)) {
    std::string rest;
    std::size_t count = 0;
    for (const Digest& digest : digests_of(*one)) {
      const bool listed_below = digest.verdict == Verdict::kMissing && !digest.worst->fails;
      if (listed_below || !said.insert(digest.text).second) continue;
      (++count <= kMostDigests ? html : rest) += digest_html(*one, digest);
    }
    if (!rest.empty())
      html += "<details>" + element("summary", counted(count - kMostDigests, "more finding")) +
              rest + "</details>\n";
  }
  return html.empty() ? ""
                      : element("h3", "Findings, the worst first") + html +
                            bullets(opening_lines(story.comparison));
}

std::string out_of(std::size_t shown, std::size_t all, std::string_view which) {
  return shown >= all
             ? ""
             : fmt::format(" These are the {} of {} {}; the tables have all.", shown, all, which);
}

std::string plots_html(const Assessment& comparison, Gallery& gallery) {
  const std::vector<ChartGroup> groups = chart_groups(comparison);
  std::array<std::vector<Chart>, 3> charts;  // bandwidth, message rate, latency
  std::array<std::size_t, 2> counts{};       // of bandwidth groups and of latency groups
  for (const ChartGroup& group : groups) {
    const bool latency = !group.charts.empty() && group.charts[0].y_label.ends_with("(µs)");
    if (++counts[latency ? 1 : 0] > kMostGroups) continue;
    for (const Chart& chart : group.charts)
      charts[latency ? 2 : chart.name.ends_with("rate") ? 1 : 0].push_back(chart);
  }
  std::vector<Chart> maps = heat_maps(comparison);
  const std::string_view widest = "settings with the widest gaps";
  const std::string maps_note =
      "Below 1, in orange, the GPU is behind." + out_of(kMostHeatMaps, maps.size(), widest);
  maps.resize(std::min(maps.size(), kMostHeatMaps));
  return gallery.section("Bandwidth",
                         "Mixed memory reads client:server. Whiskers span the repetitions; dashed "
                         "lines are ceilings." +
                             out_of(kMostGroups, counts[0], widest),
                         charts[0]) +
         gallery.section("GPU against host", maps_note, maps) +
         gallery.section("Message rate", "For the same settings as the bandwidth.", charts[1]) +
         gallery.section(
             "Latency",
             "Half the round trip for writes and sends, all of it for reads and atomics." +
                 out_of(kMostGroups, counts[1], widest),
             charts[2]);
}

std::string trends_html(const Story& story, Gallery& gallery) {
  if (story.history == nullptr || story.history->runs.size() < 2) return "";
  const History& history = *story.history;
  std::vector<const Trend*> trends = trends_by_weight(history);
  // What fails tonight has no change point yet, and matters most.
  const std::vector<const Finding*> notable =
      story.gate ? notable_findings(*story.gate) : std::vector<const Finding*>();
  const auto worst = std::span(notable).first(std::min(notable.size(), kMostTrendCharts / 2));
  std::ranges::stable_partition(trends, [&](const Trend* trend) {
    return std::ranges::any_of(worst, [&](const Finding* finding) {
      return finding->subject->cell == trend->cell && finding->metric == trend->metric;
    });
  });
  std::vector<Chart> charts;
  for (const Trend* trend : trends) {
    if (charts.size() < kMostTrendCharts && trend->values.size() > 1)
      charts.push_back(trend_chart(history, *trend));
  }
  const std::vector<Event> events = history.events();
  std::string html =
      element("h3", "Trends") +
      element("p", fmt::format("Over {}, {}{}.", counted(history.runs.size(), "run"),
                               events.empty() ? "no change point"
                                              : "change points at " + counted(events.size(), "run"),
                               events.size() > kMostEvents
                                   ? "; here are the latest, and `rdmabench history` has all"
                                   : ""));
  for (std::size_t i = events.size(); i > 0 && events.size() - i < kMostEvents; --i) {
    const Event& event = events[i - 1];
    html += "<div class=\"finding\">" + element("p", event_heading(history, event)) +
            bullets(event.summaries) +
            element("p", "With it: " + joined(change_lines(event.changes), "; "), "quiet") +
            "</div>\n";
  }
  return html +
         gallery.section(
             "",
             fmt::format("{} of {}, those that changed first. Dashed lines are change points.",
                         charts.size(), counted(trends.size(), "figure")),
             charts);
}

std::string titled(std::string_view heading, const Table& table) {
  return table.empty() ? "" : element("h3", heading) + table.html();
}

std::string reasons_html(const Run& run) {
  std::string html;
  for (const Reason& reason : reasons_in(run))
    html += "<div class=\"finding\">" + element("p", reason.text) + bullets(reason.findings) +
            "</div>\n";
  return html.empty() ? "" : element("h3", "Failed and skipped cells") + html;
}

std::string environment_html(const Story& story) {
  const Run& run = *story.comparison.run;
  std::string html = titled("Environment", environment_table(run));
  if (const auto findings = stored_findings(run); !findings.empty())
    html += element("h3", "What the doctor found") + bullets(findings);
  if (story.previous) {
    html += element("h3", "Changes since run " + story.previous->name()) +
            bullets(change_lines(environment_changes(*story.previous, run)));
  }
  return html;
}

std::string tables_html(const Story& story) {
  std::string html;
  if (story.comparison.judged_any()) {
    std::vector<const Finding*> rows = notable_findings(story.comparison);
    for (const Finding& finding : story.comparison.findings) {
      if (finding.verdict == Verdict::kOk) rows.push_back(&finding);
    }
    html += titled("Host against GPU, the worst first", findings_table(story.comparison, rows));
  }
  if (story.gate && telling(story).size() > (story.comparison.findings.empty() ? 0U : 1U))
    html += titled("Against history and expectations",
                   findings_table(*story.gate, notable_findings(*story.gate)));
  return html + titled("All cells", results_table(*story.comparison.run));
}

std::string story_html(const Story& story, Gallery& gallery) {
  const Run& run = *story.comparison.run;
  std::string html =
      element("h2", run.label.empty() ? "Run " + run.name() : run.label) + verdicts_html(story);
  for (const std::string& caveat : caveats(run)) html += element("p", caveat, "caveat");
  html += element("p", run_heading(run) + ". " + counts_line(count_cells(run)) + ".", "quiet");
  for (const auto& [name, value] : run.tags)
    html += element("p", fmt::format("{}: {}", name, value), "quiet");
  html += findings_html(story);
  html += plots_html(story.comparison, gallery);
  html += trends_html(story, gallery);
  if (!gallery.trouble().empty())
    html += element("p", "Plots are missing: " + gallery.trouble() + ".", "caveat");
  html += reasons_html(run);
  html += titled("Port counters, over all windows", counters_table(run)) + environment_html(story) +
          tables_html(story);
  for (const ScenarioRecord& scenario : run.scenarios)
    html += "<details>" + element("summary", "Scenario " + scenario.name) +
            element("pre", scenario.text) + "</details>\n";
  return fmt::format("<section id=\"run{}\">\n{}</section>\n", run.id, html);
}

std::string overview_html(std::span<const Story> stories) {
  if (stories.size() < 2) return "";
  std::size_t bad = 0;
  std::string list;
  for (const Story& story : stories) {
    const Run& run = *story.comparison.run;
    const auto all = telling(story);
    bad += count_cells(run).failed > 0 || (!all.empty() && all[0]->fails()) ? 1U : 0U;
    list += fmt::format(
        "<li><a href=\"#run{}\">{}</a>: {}</li>\n", run.id, html_escaped(run.name()),
        html_escaped((all.empty() ? counts_line(count_cells(run)) + "." : all[0]->sentence()) +
                     " " + joined(caveats(run), " ")));
  }
  return "<section>\n" +
         verdict_box(bad == 0 ? fmt::format("None of these {} runs has a finding.", stories.size())
                              : fmt::format("There are findings in {} of these {} runs.", bad,
                                            stories.size()),
                     bad > 0, false) +
         "<ul>\n" + list + "</ul>\n</section>\n";
}

}  // namespace

std::vector<std::string> write_report(std::span<const Story> stories, const std::string& directory,
                                      const std::string& lead) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error)
    throw CannotRun(fmt::format("cannot create the directory {}: {}", directory, error.message()));

  Gallery gallery(directory);
  std::string body = lead + overview_html(stories);
  for (const Story& story : stories) body += story_html(story, gallery);
  write_file(std::filesystem::path(directory) / "index.html", page_around(body));
  if (gallery.trouble().empty()) return {};
  return {"the report has its tables but not its plots: " + gallery.trouble()};
}

}  // namespace rdmabench
