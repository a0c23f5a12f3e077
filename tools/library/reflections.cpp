#include "tools/library/reflections.h"

#include <algorithm>
#include <gemmi/mtz.hpp>

namespace friedel {

struct api::Reflections::Content {
  std::string bytes;
  std::size_t first_row = 0;  ///< In `bytes`
  std::size_t size = 0;
  std::vector<Column> columns;
  std::string space_group;
  std::array<double, 6> cell{};
  double wavelength = 0;
};

api::Reflections reflections_of(const FileContent& mtz) {
  const auto content = std::make_shared<api::Reflections::Content>();
  const std::span<const std::byte> rows = mtz.body.bytes();
  content->bytes.reserve(mtz.head.size() + rows.size() + mtz.tail.size());
  content->bytes.append(mtz.head).append(reinterpret_cast<const char*>(rows.data()), rows.size()).append(mtz.tail);
  content->first_row = mtz.head.size();

  gemmi::Mtz header;
  gemmi::MemoryStream stream(content->bytes.data(), content->bytes.size());
  header.read_stream(stream, false);
  content->size = header.nreflections;
  for (const gemmi::Mtz::Column& column : header.columns) content->columns.push_back({column.label, column.type});
  content->space_group = header.spacegroup != nullptr ? header.spacegroup->xhm() : header.spacegroup_name;
  const gemmi::UnitCell& cell = header.cell;
  content->cell = {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
  content->wavelength = header.datasets.back().wavelength;
  return api::Reflections(content);
}

namespace api {

Reflections::Reflections(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

std::string Reflections::space_group() const { return content_->space_group; }
std::array<double, 6> Reflections::cell() const { return content_->cell; }
double Reflections::wavelength() const { return content_->wavelength; }
const std::vector<Column>& Reflections::columns() const { return content_->columns; }
std::size_t Reflections::size() const { return content_->size; }
std::string_view Reflections::mtz() const { return content_->bytes; }

const float* Reflections::values() const {
  return reinterpret_cast<const float*>(content_->bytes.data() + content_->first_row);
}

std::vector<float> Reflections::column(const std::string& label) const {
  const auto found = std::ranges::find(columns(), label, &Column::label);
  if (found == columns().end()) throw Error(Error::Kind::usage, "the reflections have no column '" + label + "'");
  const std::size_t place = found - columns().begin();
  std::vector<float> copy(size());
  for (std::size_t row = 0; row < size(); ++row) copy[row] = values()[row * columns().size() + place];
  return copy;
}

}  // namespace api
}  // namespace friedel
