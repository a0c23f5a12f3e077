#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <optional>
#include <system_error>

#include "common/codec/codec.h"
#include "common/errors.h"
#include "tools/simulator/image_writer.h"
#include "writer/hdf5_output.h"

namespace friedel::simulator {
namespace {

constexpr H5Z_filter_t bitshuffle_filter = 32008;

std::string data_file_name(int file) { return fmt::format("sweep_data_{:06}.h5", file + 1); }

/// `vector` and `offset` are in the McStas frame.
void describe_axis(const Hdf5Node& axis, const std::string& kind, Vec3 vector, const std::string& depends_on,
                   Vec3 offset = {}) {
  axis.set("transformation_type", kind);
  axis.set("vector", std::vector{vector.x, vector.y, vector.z});
  axis.set("offset", std::vector{offset.x, offset.y, offset.z});
  axis.set("offset_units", "m");
  axis.set("depends_on", depends_on);
}

/// A master file that links to its data files, as a DECTRIS FileWriter lays them out.
class NxmxWriter : public ImageWriter {
 public:
  NxmxWriter(const Case& settings, const Instrument& instrument, std::filesystem::path folder)
      : settings_(settings),
        instrument_(instrument),
        detector_(instrument.experiment.detector),
        folder_(std::move(folder)) {}

  ~NxmxWriter() override { prepare_hdf5(); }

  void write(int frame, std::span<const std::byte> stored) override {
    in_file(data_file_name(frame / frames_per_file), [&](const std::string& path) {
      if (frame % frames_per_file == 0) {
        const hsize_t count = std::min(frames_per_file, settings_.frames - frame);
        const Hdf5Node data = Hdf5Node::create_file(path).group("entry", "NXentry").group("data", "NXdata");
        images_.emplace(
            data.images("data", H5T_STD_U16LE, {count, rows(), columns()}, bitshuffle_filter, {0, 4, 2, 0, 2}));
      }
      images_->write_image(frame % frames_per_file, stored);
      if ((frame + 1) % frames_per_file == 0 || frame + 1 == settings_.frames) {
        images_->flush();
        images_.reset();
      }
    });
  }

  void finish() override {
    in_file("sweep_master.h5", [&](const std::string& path) {
      const Hdf5Node entry = Hdf5Node::create_file(path).group("entry", "NXentry");
      entry.text("definition", "NXmx");
      entry.text("start_time", "2000-01-01T00:00:00Z");
      const Hdf5Node data = entry.group("data", "NXdata");
      for (int file = 0; file * frames_per_file < settings_.frames; ++file) {
        data.link(fmt::format("data_{:06}", file + 1), data_file_name(file), "/entry/data/data");
      }
      describe_sample(entry.group("sample", "NXsample"));
      describe_instrument(entry.group("instrument", "NXinstrument"));
      entry.flush();
    });
  }

 private:
  hsize_t rows() const { return detector_.height; }
  hsize_t columns() const { return detector_.width; }

  void in_file(const std::string& name, const std::function<void(const std::string&)>& work) const {
    try {
      prepare_hdf5();
      errno = 0;
      work(folder_ / name);
    } catch (const Hdf5Failure&) {
      throw FileError(folder_ / name, fmt::format("cannot be written ({}). Free some space, or choose another folder.",
                                                  std::generic_category().message(errno == 0 ? EIO : errno)));
    }
  }

  void describe_sample(const Hdf5Node& sample) const {
    sample.text("name", "simulated");
    sample.text("depends_on", "/entry/sample/transformations/omega");
    std::vector<double> angles;
    for (int frame = 0; frame <= settings_.frames; ++frame)
      angles.push_back(instrument_.experiment.scan.angle_at(frame));
    const Vec3 axis = unit(settings_.header_axis);
    const Hdf5Node chain = sample.group("transformations", "NXtransformations");
    describe_axis(chain.numbers("omega", std::span(angles).first(settings_.frames), "deg"), "rotation",
                  {-axis.x, axis.y, -axis.z}, ".");
    chain.numbers("omega_end", std::span(angles).subspan(1), "deg");
  }

  void describe_instrument(const Hdf5Node& instrument) const {
    instrument.group("beam", "NXbeam").number("incident_wavelength", settings_.wavelength, "angstrom");
    const std::string stage = "/entry/instrument/transformations/det_z";
    describe_axis(instrument.group("transformations", "NXtransformations")
                      .numbers("det_z", std::array{settings_.distance / 1000}, "m"),
                  "translation", {0, 0, 1}, ".");

    const double pixel = detector_.panels[0].pixel_width / 1000;
    const PixelPosition beam = instrument_.header_beam_centre;
    const Hdf5Node detector = instrument.group("detector", "NXdetector");
    detector.text("depends_on", stage);
    detector.text("description", detector_.name);
    detector.text("sensor_material", "Si");
    detector.number("sensor_thickness", detector_.sensor.thickness / 1000, "m");
    detector.number("count_time", 0.01, "s");
    detector.number("x_pixel_size", pixel, "m");
    detector.number("y_pixel_size", pixel, "m");
    detector.number("beam_center_x", beam.x, "pixel");
    detector.number("beam_center_y", beam.y, "pixel");
    detector.integer("saturation_value", static_cast<int>(detector_.trusted_max));
    detector.integer("bit_depth_image", 16);
    detector.integer("bit_depth_readout", 16);
    std::vector<std::uint32_t> mask(detector_.pixel_count());
    for (const PixelRun& gap : instrument_.gaps) std::fill_n(&mask[gap.first], gap.count, 1);
    detector.images("pixel_mask", H5T_STD_U32LE, {rows(), columns()}, H5Z_FILTER_DEFLATE, {6})
        .write_image(0, encode_frame(Encoding::deflate, std::as_bytes(std::span(mask)), 4));

    const Hdf5Node module = detector.group("module", "NXdetector_module");
    const std::string corner = "/entry/instrument/detector/module/module_offset";
    module.integers("data_origin", {0, 0});
    module.integers("data_size", {detector_.height, detector_.width});
    describe_axis(module.number("module_offset", 0, "m"), "translation", {1, 0, 0}, stage,
                  {beam.x * pixel, beam.y * pixel, 0});
    describe_axis(module.number("fast_pixel_direction", pixel, "m"), "translation", {-1, 0, 0}, corner);
    describe_axis(module.number("slow_pixel_direction", pixel, "m"), "translation", {0, -1, 0}, corner);
  }

  const Case& settings_;
  const Instrument& instrument_;
  const Detector& detector_;
  std::filesystem::path folder_;
  std::optional<Hdf5Node> images_;
};

}  // namespace

std::unique_ptr<ImageWriter> make_nxmx_writer(const Case& settings, const Instrument& instrument,
                                              const std::filesystem::path& folder) {
  return std::make_unique<NxmxWriter>(settings, instrument, folder);
}

}  // namespace friedel::simulator
