#include <friedel/friedel.h>
#include <nanobind/stl/array.h>

#include "tools/python/calls.h"

namespace friedel::python {
namespace {

using namespace nb::literals;
using ProgressCallback = nb::typed<nb::callable, nb::object(std::string, int, int)>;

api::Result process(const Paths& paths, const Options& given, const std::optional<ProgressCallback>& callback) {
  const std::vector<std::string> inputs = strings_of(paths);
  const NamedOptions options = named_options(given);
  std::optional<api::Result> result;
  run_call([&](const Progress& checkpoint) {
    result = api::process(inputs, options, [&](const std::string& stage, int done, int total) {
      checkpoint(stage, done, total);
      if (!callback) return;
      const nb::gil_scoped_acquire locked;
      (*callback)(stage, done, total);
    });
  });
  return *result;
}

api::Reflections reflections(const api::Result& result, bool merged) {
  std::optional<api::Reflections> made;
  run_call([&](const Progress&) { made = merged ? result.merged() : result.unmerged(); });
  return *made;
}

std::vector<nb::str> files(const api::Result& result) {
  std::vector<nb::str> paths;
  for (const std::string& path : result.files()) paths.push_back(text_of(path));
  return paths;
}

std::vector<std::pair<std::string, char>> columns(const api::Reflections& table) {
  std::vector<std::pair<std::string, char>> all;
  for (const api::Column& column : table.columns()) all.emplace_back(column.label, column.type);
  return all;
}

Numpy<const float> values(const api::Reflections& table) {
  return {table.values(), {table.size(), table.columns().size()}, keeper_of(std::make_unique<api::Reflections>(table))};
}

Numpy<const std::uint8_t> mtz(const api::Reflections& table) {
  return {table.mtz().data(), {table.mtz().size()}, keeper_of(std::make_unique<api::Reflections>(table))};
}

}  // namespace

void bind_process(nb::module_& module) {
  nb::class_<api::Reflections>(module, "Reflections")
      .def("space_group", &api::Reflections::space_group)
      .def("cell", &api::Reflections::cell)
      .def("wavelength", &api::Reflections::wavelength)
      .def("columns", columns)
      .def("values", values)
      .def("mtz", mtz);
  nb::class_<api::Result>(module, "Result")
      .def("json", [](const api::Result& result) { return text_of(result.json()); })
      .def("summary", [](const api::Result& result) { return text_of(result.summary()); })
      .def("files", files)
      .def("reflections", reflections, "merged"_a);
  module.def("version", api::version);
  module.def("process", process, "inputs"_a, "options"_a, "progress"_a.none());
}

}  // namespace friedel::python
