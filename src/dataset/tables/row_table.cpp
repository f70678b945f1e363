#include "dataset/tables/row_table.hpp"

#include <array>

#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

constexpr std::array<TableColumn, 5> row_columns = {{
    {TableColumn::Kind::index, "row", "row,rows,index", true},
    {TableColumn::Kind::latitude, "latitude", "lat,latitude", true},
    {TableColumn::Kind::quantity, "thickness", "thickness,dz"},
    {TableColumn::Kind::longitude, "longitude", "lon,longitude,long,lng"},
    {TableColumn::Kind::quantity, "level", "level,lev,depth"},
}};

RowRecord record_in(std::span<const TableCell> cells, Index rows) {
  const double row = cells[0].number();
  if (row < 0 || row >= real(rows) || row != std::floor(row))
    throw input_error("there is no row {}. The matrix has rows 0 to {}.", cells[0].text, rows - 1);
  const RowRecord record{.row = static_cast<Index>(row),
                         .latitude = cells[1].number(),
                         .thickness = cells[2].column == nullptr ? 1 : cells[2].number(),
                         .longitude = cells[3].value.value_or(NAN),
                         .level = cells[4].value.value_or(NAN)};
  if (!cf::is_latitude(record.latitude))
    throw input_error("the latitude {} is not between -90 and 90.", cells[1].text);
  if (record.thickness < 0) throw input_error("the thickness {} is negative.", cells[2].text);
  return record;
}

}  // namespace

RowTableColumns read_row_table(const std::string& path, Index rows,
                               const std::function<void(const RowRecord&)>& visit) {
  RowTableColumns columns;
  std::vector<bool> seen(rows);
  columns.unused = read_table(path, row_columns, [&](std::span<const TableCell> cells) {
    const RowRecord record = record_in(cells, rows);
    if (seen[record.row]) throw input_error("row {} is given twice. Each row needs one line.", record.row);
    seen[record.row] = true;
    columns.has_thickness = cells[2].column != nullptr;
    visit(record);
  });
  if (const auto unseen = std::find(seen.begin(), seen.end(), false); unseen != seen.end()) {
    throw input_error(
        "{}: there is no line for row {}. The matrix has {}, and each needs a line with row,lat, from row 0.",
        path, unseen - seen.begin(), counted(rows, "row"));
  }
  return columns;
}

}  // namespace eofkit::dataset
