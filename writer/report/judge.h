#pragma once

#include <string>

#include "writer/report/verdict.h"

namespace friedel {

struct AzintResult;
struct Evidence;
struct Reduction;
struct RunReport;
struct SpotsResult;

/// `report` holds all the warnings.
RunVerdict judge_reduction(const Reduction& reduction, const RunReport& report);

RunVerdict judge_spots(const SpotsResult& result, const Warnings& warnings);
RunVerdict judge_azint(const AzintResult& result, const Warnings& warnings);

/// The likely cause of a NoResultError, whose message is `error`.
RunVerdict judge_failure(const std::string& error, const Evidence& evidence);

}  // namespace friedel
