#pragma once

#include "tests/reader/checks.h"

namespace friedel::test {

/// The sample images' own geometry, as XDS would have it.
inline const std::string plain_input = R"(NAME_TEMPLATE_OF_DATA_FRAMES=../x_????.cbf
NX=24 NY=20 QX=0.172 QY=0.172
ORGX=12 ORGY=9.75
DETECTOR_DISTANCE=170
DIRECTION_OF_DETECTOR_X-AXIS=1 0 0
DIRECTION_OF_DETECTOR_Y-AXIS=0 1 0
ROTATION_AXIS=1 0 0
OSCILLATION_RANGE=0.5
X-RAY_WAVELENGTH=0.9795
INCIDENT_BEAM_DIRECTION=0 0 1
)";
inline const std::string only_template = "NAME_TEMPLATE_OF_DATA_FRAMES=../x_????.cbf\n";

/// Images x_0001.cbf and so on, and a folder beside them for XDS.INP.
class XdsFolder : public ImageFolder {
 public:
  explicit XdsFolder(const std::vector<int>& numbers = from_to(1, 3)) {
    std::filesystem::create_directory(path() / "xds");
    add_series("x", numbers);
  }

  DataSet read(const std::string& input, const HeaderOverrides& overrides = {}) const {
    return open_data_set({add("xds/XDS.INP", input)}, overrides);
  }
  Sweep sweep(const std::string& input, const HeaderOverrides& overrides = {}) const {
    const DataSet data = read(input, overrides);
    REQUIRE(data.sweeps.size() == 1);
    return data.sweeps[0];
  }
  std::string refuses(const std::string& input) const { return refusal({add("xds/XDS.INP", input)}); }
};

}  // namespace friedel::test
