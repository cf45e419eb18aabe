#include "report/fleet_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/page.hpp"
#include "report/table.hpp"

namespace rdmabench {
namespace {

/// With more nodes than this, a square stands for several.
constexpr std::size_t kMaxSquares = 128;
constexpr std::size_t kMapPixels = 768;
constexpr std::size_t kWidestSquare = 56;
constexpr std::size_t kMapLabelHeight = 14;
constexpr std::size_t kLongestMapLabel = 28;

struct FleetShade {
  const char* fill;
  const char* ink;
  double from;  ///< the loss at which it starts, in multiples of the threshold
};

/// Each is darker than the one before, so the order holds without colour vision. The last is for
/// pairs that failed.
constexpr std::array<FleetShade, 5> kFleetShades{{{"#d6e7f2", "#000", 0},
                                                  {"#f7c98b", "#000", 0.7},
                                                  {"#e07b16", "#000", 1},
                                                  {"#96330a", "#fff", 2.5},
                                                  {"#111111", "#fff", 0}}};

class FleetMap {
 public:
  explicit FleetMap(const FleetVerdict& verdict)
      : verdict_(verdict),
        nodes_each_((verdict.nodes.size() + kMaxSquares - 1) / kMaxSquares),
        squares_((verdict.nodes.size() + nodes_each_ - 1) / nodes_each_),
        side_(std::min(kWidestSquare, kMapPixels / squares_)),
        extent_(side_ * squares_) {
    std::size_t longest = 0;
    for (const std::string& node : verdict.nodes) longest = std::max(longest, node.size());
    margin_ = 30 + 8 * std::min(longest, kLongestMapLabel);
    for (const FleetFinding& finding : verdict.findings) {
      if (finding.scope == FleetScope::kNode || finding.scope == FleetScope::kNic)
        blamed_.insert(finding.node);
    }
  }

  [[nodiscard]] std::string html(std::string_view anchor) const {
    const std::size_t size = extent_ + margin_ + (crowded() && !blamed_.empty() ? margin_ : 2);
    const std::string svg = fmt::format(
        R"svg(<svg class="map" role="img" aria-label="Heat map of clients by servers" width="{0}" height="{0}" viewBox="-{1} -{1} {0} {0}">
<text x="{2}" y="-{3}" text-anchor="middle">server</text>
<text transform="rotate(-90)" x="-{2}" y="-{3}" text-anchor="middle">client</text>
<rect width="{4}" height="{4}" fill="#fff" stroke="#999"/>
{5}{6}</svg>)svg",
        size, margin_, extent_ / 2, margin_ - 12, extent_, squares(), labels());
    const std::string caption = fmt::format(
        "A square shows the worst cell and rail {}.",
        nodes_each_ == 1 ? "of its pair"
                         : fmt::format("among {0} clients and {0} servers", nodes_each_));
    return "<p class=\"key\">" + key() + "</p>\n" + figure(anchor, svg, caption);
  }

 private:
  [[nodiscard]] bool crowded() const { return side_ < kMapLabelHeight; }

  static double badness(const PairSummary& pair) {
    return pair.failed ? HUGE_VAL : pair.worse_pct.value_or(0);
  }

  [[nodiscard]] const FleetShade& shade_of(const PairSummary& pair) const {
    std::size_t step = kFleetShades.size() - (pair.failed ? 1 : 2);
    while (!pair.failed && step > 0 &&
           badness(pair) <= kFleetShades[step].from * verdict_.threshold_pct)
      --step;
    return kFleetShades[step];
  }

  [[nodiscard]] std::string key() const {
    std::string html;
    const auto add = [&](const char* fill, const std::string& meaning) {
      html += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", fill, meaning);
    };
    add(kFleetShades[0].fill, "like the fleet");
    for (std::size_t step = 1; step + 1 < kFleetShades.size(); ++step) {
      add(kFleetShades[step].fill,
          fmt::format("over {:g}% worse", kFleetShades[step].from * verdict_.threshold_pct));
    }
    add(kFleetShades.back().fill, "failed");
    add("#fff", "not measured");
    return html;
  }

  [[nodiscard]] std::string square(const NodePair& place, const PairSummary& pair) const {
    const FleetShade& shade = shade_of(pair);
    const long worse = std::lround(pair.worse_pct.value_or(0));
    const std::string figure = pair.failed ? "failed" : fmt::format("{:+}%", -worse);
    const std::size_t gap = crowded() ? 0 : 1;
    std::string svg = fmt::format(
        R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" fill="{3}"><title>{4}</title></rect>)",
        place.server * side_ + gap, place.client * side_ + gap, side_ - 2 * gap, shade.fill,
        html_escaped(fmt::format("{} to {}{}: {}", verdict_.nodes[pair.pair.client],
                                 verdict_.nodes[pair.pair.server],
                                 pair.rail.empty() ? "" : " on " + pair.rail, figure)));
    if (side_ >= 40) {
      svg += fmt::format(
          R"(<text x="{}" y="{}" text-anchor="middle" fill="{}" pointer-events="none">{}</text>)",
          place.server * side_ + side_ / 2, place.client * side_ + side_ / 2 + 4, shade.ink,
          figure);
    }
    return svg + "\n";
  }

  [[nodiscard]] std::string squares() const {
    std::map<NodePair, const PairSummary*> worst;
    for (const PairSummary& pair : verdict_.pairs) {
      if (!pair.failed && !pair.worse_pct) continue;
      const PairSummary*& kept =
          worst[{pair.pair.client / nodes_each_, pair.pair.server / nodes_each_}];
      if (kept == nullptr || badness(pair) > badness(*kept)) kept = &pair;
    }
    std::string svg;
    for (const auto& [place, pair] : worst) svg += square(place, *pair);
    return svg;
  }

  /// Labels the node's row and its column: left of and above the map, or with `after` on the
  /// opposite sides.
  [[nodiscard]] std::string label(const std::string& node, std::size_t at, bool after) const {
    std::size_t cut = node.size() > kLongestMapLabel ? node.size() - kLongestMapLabel + 2 : 0;
    while ((static_cast<unsigned char>(node[cut]) & 0xC0U) == 0x80) ++cut;
    const long beside = after ? static_cast<long>(extent_) + 5 : -5;
    return fmt::format(
        R"svg(<g{0}><text x="{1}" y="{3}" text-anchor="{4}">{6}</text>)svg"
        R"svg(<text transform="rotate(-90)" x="{2}" y="{3}" text-anchor="{5}">{6}</text></g>)svg"
        "\n",
        blamed_.contains(node) ? R"( class="named")" : "", beside, -beside, at + 4,
        after ? "start" : "end", after ? "end" : "start",
        html_escaped((cut > 0 ? "…" : "") + node.substr(cut)));
  }

  /// In a crowded map only some nodes are labelled. A node at fault then gets a label on the far
  /// side and a guide line, since a sampled sweep has too few squares to form a visible stripe.
  [[nodiscard]] std::string labels() const {
    const std::size_t every = nodes_each_ * (crowded() ? (3 * kMapLabelHeight) / side_ + 1 : 1);
    std::string svg;
    std::size_t free_from = 0;
    for (std::size_t node = 0; node < verdict_.nodes.size(); ++node) {
      const std::string& name = verdict_.nodes[node];
      const std::size_t middle = node / nodes_each_ * side_ + side_ / 2;
      if (node % every == 0) svg += label(name, middle, false);
      if (!crowded() || !blamed_.contains(name)) continue;
      svg += fmt::format(
          R"(<path d="M0 {0}h{1}M{0} 0v{1}" stroke="#a34700" stroke-opacity=".3" pointer-events="none"/>)",
          middle, extent_ + 3);
      const std::size_t at = std::max(middle, free_from);
      if (at > middle + 2 * kMapLabelHeight) continue;
      svg += label(name, at, true);
      free_from = at + kMapLabelHeight;
    }
    return svg;
  }

  const FleetVerdict& verdict_;
  std::size_t nodes_each_;
  std::size_t squares_;
  std::size_t side_;
  std::size_t extent_;
  std::size_t margin_ = 0;
  std::set<std::string> blamed_;
};

}  // namespace

std::string fleet_heat_map(const FleetVerdict& verdict, std::string_view anchor) {
  return FleetMap(verdict).html(anchor);
}

}  // namespace rdmabench
