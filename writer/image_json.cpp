#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/md5.h"
#include "common/version.h"
#include "writer/image_results.h"

namespace friedel {
namespace {

using Json = nlohmann::ordered_json;

// File names need not be UTF-8.
std::string dumped(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json stage_digest(const char* stage, const std::string& digest) { return {{"stage", stage}, {"digest", digest}}; }

Json report_of(const char* command, int format_version, const ImageJobReport& report, Json summary, Json digests) {
  Json json{{"format_version", format_version}, {"version", version()},          {"command", command},
            {"device", report.device},          {"summary", std::move(summary)}, {"warnings", Json::array()},
            {"digests", std::move(digests)},    {"timings", Json::object()}};
  for (const Warning& warning : report.warnings) {
    json["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  }
  for (const auto& [stage, seconds] : report.timings) json["timings"][stage] = std::rint(seconds * 1e4) / 1e4;
  return json;
}

}  // namespace

std::string azint_json(const AzintResult& result, const ImageJobReport& report, const std::string& xye) {
  const BinLayout& layout = result.layout;
  const Json summary{{"images", result.images.size()}, {"summed_images", result.summed_images},
                     {"unit", layout.unit.name},       {"range", {layout.range.low, layout.range.high}},
                     {"bins", layout.rings},           {"sectors", layout.sectors}};
  const Json digests =
      Json::array({stage_digest("intensities", content_digest(std::as_bytes(result.intensities.span()))),
                   stage_digest("errors", content_digest(std::as_bytes(result.errors.span()))),
                   stage_digest("sum", content_digest(std::as_bytes(std::span(result.sum)))),
                   stage_digest("xye", md5_hex(std::as_bytes(std::span(xye))))});
  return dumped(report_of("azint", azint_format_version, report, summary, digests), 2) + "\n";
}

}  // namespace friedel
