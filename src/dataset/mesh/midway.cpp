#include "dataset/mesh/midway.hpp"

#include <array>

#include "regrid/points/point_tree.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index widest_halo = 4;
constexpr std::array<std::array<Index, 2>, 4> four_ways = {{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}};

/// Rows × columns of places. Those beyond it are missing.
class Lattice {
 public:
  Lattice(Index rows, Index columns)
      : rows_(rows), columns_(columns), places_(rows * columns, Vector{NAN, NAN, NAN}) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  /// How far inside the edge a place is.
  [[nodiscard]] Index depth(Index j, Index i) const {
    return std::min({j, i, rows_ - 1 - j, columns_ - 1 - i});
  }
  [[nodiscard]] Vector at(Index j, Index i) const {
    return depth(j, i) >= 0 ? places_[j * columns_ + i] : Vector{NAN, NAN, NAN};
  }
  void set(Index j, Index i, const Vector& place) { places_[j * columns_ + i] = place; }
  [[nodiscard]] double shortest_step(Index j, Index i) const {
    double shortest = NAN;
    for (const auto [up, right] : four_ways)
      shortest = std::fmin(shortest, length(at(j + up, i + right) - at(j, i)));
    return shortest;
  }
  void for_each(const auto& visit) const {
    for (Index j = 0; j < rows_; ++j) {
      for (Index i = 0; i < columns_; ++i) visit(j, i);
    }
  }

 private:
  Index rows_;
  Index columns_;
  std::vector<Vector> places_;
};

/// A rectangle of the array in which neighbours adjoin.
struct Sheet {
  Index first_cell = 0;  ///< Of its face.
  Range rows;
  Range columns;
  Lattice corners;
  std::vector<bool> is_hinted;  ///< For each corner.
};

/// The stretches of one axis between the jumps that most of its lines make.
std::vector<Range> unbroken_runs(std::span<const Vector> face, Index count, Index stride, Index lines,
                                 Index line_stride) {
  std::vector<Index> votes(count);
  for (Index line = 0; line < lines; line += ceil_div(lines, 32)) {
    const auto step_before = [&](Index i) {
      const Index at = line * line_stride + i * stride;
      return i > 0 && i < count ? length(face[at] - face[at - stride]) : NAN;
    };
    for (Index i = 1; i < count; ++i) {
      const double ratio = step_before(i) / std::fmax(step_before(i - 1), step_before(i + 1));
      if (!std::isnan(ratio)) votes[i] += ratio >= cf::hole_ratio ? 1 : -1;
    }
  }
  std::vector<Range> runs = {{0, count}};
  for (Index i = 1; i < count; ++i) {
    if (votes[i] > 0) runs.push_back({i, std::exchange(runs.back().end, i)});
  }
  return runs;
}

/// Gives each missing place beside a known one the mirror image of those in line with it.
void mirror_outwards(Lattice& centres) {
  std::vector<std::array<Index, 2>> wanted;
  centres.for_each([&](Index j, Index i) {
    for (Index k = 0; k < 9 && centres.at(j, i).is_missing(); ++k) {
      if (!centres.at(j + k / 3 - 1, i + k % 3 - 1).is_missing()) return wanted.push_back({j, i});
    }
  });
  // Diagonals, and the banks of a channel one cell wide, follow from those found before.
  for (int pass = 0; pass < 8; ++pass) {
    std::vector<Vector> images(wanted.size());
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const auto [j, i] = wanted[k];
      for (const auto [up, right] : four_ways) {
        const Vector near = centres.at(j + up, i + right);
        const Vector far = centres.at(j + 2 * up, i + 2 * right);
        if (!(near + far).is_missing()) images[k] = images[k] + (2 * dot(near, far) * near - far);
      }
    }
    for (std::size_t k = 0; k < wanted.size(); ++k) centres.set(wanted[k][0], wanted[k][1], unit(images[k]));
    std::erase_if(wanted, [&](const auto& place) { return !centres.at(place[0], place[1]).is_missing(); });
  }
}

class MidwayCorners {
 public:
  MidwayCorners(std::vector<Vector> centres, Index rows, Index columns)
      : centres_(std::move(centres)), columns_(columns) {
    for (Index first = 0; first < std::ssize(centres_); first += rows * columns) {
      const auto face = std::span(centres_).subspan(first, rows * columns);
      const std::vector<Range> across = unbroken_runs(face, columns, 1, rows, columns);
      for (const Range up : unbroken_runs(face, rows, columns, columns, 1)) {
        for (const Range right : across) add_sheet(first, up, right);
      }
    }
  }

  /// The hint's first place is `offset` rows and columns from the first corner.
  void take(const Staggered& hint, Index offset) {
    for (Sheet& sheet : sheets_) {
      Lattice& corners = sheet.corners;
      corners.for_each([&](Index j, Index i) {
        const Index row = sheet.rows.begin + j - offset;
        const Index column = sheet.columns.begin + i - offset;
        if (!Range{0, hint.shape[0]}.contains(row) || !Range{0, hint.shape[1]}.contains(column)) return;
        const Vector& place = hint.places[row * hint.shape[1] + column];
        if (!(length(place - corners.at(j, i)) < 0.35 * corners.shortest_step(j, i))) return;
        corners.set(j, i, place);
        sheet.is_hinted[j * corners.columns() + i] = true;
      });
    }
  }

  /// Corners that were mirrored out to about the same place become one, so that cells tile.
  void weld() {
    std::vector<Corner> rim;
    std::vector<regrid::Location> places;
    for (Sheet& sheet : sheets_) {
      sheet.corners.for_each([&](Index j, Index i) {
        const Index depth = sheet.corners.depth(j, i);
        if (depth > widest_halo || sheet.corners.at(j, i).is_missing()) return;
        places.push_back({.direction = sheet.corners.at(j, i), .place = std::ssize(rim)});
        rim.push_back({&sheet, j, i, sheet.corners.at(j, i), 0.3 * sheet.corners.shortest_step(j, i),
                       depth > 0 || sheet.is_hinted[j * sheet.corners.columns() + i]});
      });
    }
    const regrid::PointTree tree(std::move(places), std::ssize(rim) + 1);
    for (const Corner& corner : rim) {
      if (corner.is_firm) continue;
      std::vector<const Corner*> together;
      for (const regrid::Location* near : tree.nearest(corner.place, {0, 8})) {
        const Corner& other = rim[near->place];
        if (length(other.place - corner.place) < corner.reach) together.push_back(&other);
      }
      std::ranges::sort(together);
      if (together.size() > 1) corner.sheet->corners.set(corner.j, corner.i, common_place(together));
    }
  }

  /// Cells with room for more than four corners repeat the last.
  void write_to(regrid::Polygons& cells, const auto& is_wanted) const {
    for (const Sheet& sheet : sheets_) {
      sheet.corners.for_each([&](Index j, Index i) {
        std::optional<Place> corner;
        for (Index k = 0; k < cells.corners; ++k) {
          const Index cell = cell_beside(sheet, j, i, std::min<Index>(k, 3));
          if (cell < 0 || !is_wanted(cell)) continue;
          if (!corner) corner = Place::of(sheet.corners.at(j, i));
          set_corner(cells, cell, k, *corner);
        }
      });
    }
  }

 private:
  struct Corner {
    Sheet* sheet;
    Index j;
    Index i;
    Vector place;
    double reach;
    bool is_firm;  ///< Whether it was found without mirroring.
  };

  void add_sheet(Index first_cell, Range rows, Range columns) {
    Lattice padded(rows.size() + 2, columns.size() + 2);
    padded.for_each([&](Index j, Index i) {
      if (padded.depth(j, i) > 0)
        padded.set(j, i, centres_[first_cell + (rows.begin + j - 1) * columns_ + columns.begin + i - 1]);
    });
    mirror_outwards(padded);
    Lattice corners(rows.size() + 1, columns.size() + 1);
    corners.for_each([&](Index j, Index i) {
      const Vector sum =
          (padded.at(j, i) + padded.at(j + 1, i + 1)) + (padded.at(j, i + 1) + padded.at(j + 1, i));
      corners.set(j, i, unit(sum));
    });
    std::vector<bool> is_hinted(corners.rows() * corners.columns());
    sheets_.push_back({first_cell, rows, columns, std::move(corners), std::move(is_hinted)});
  }

  /// The cell that has this as its corner `k`, in CF's order. Negative if there is none.
  [[nodiscard]] Index cell_beside(const Sheet& sheet, Index j, Index i, Index k) const {
    const Index row = sheet.rows.begin + j - up_of(k);
    const Index column = sheet.columns.begin + i - right_of(k);
    const Index cell = sheet.first_cell + row * columns_ + column;
    return sheet.rows.contains(row) && sheet.columns.contains(column) && !centres_[cell].is_missing() ? cell
                                                                                                      : -1;
  }

  /// That of a firm corner, or midway between the cells if they lie all round, or else the mean.
  [[nodiscard]] Vector common_place(const std::vector<const Corner*>& corners) const {
    Vector of_corners;
    Vector of_cells;
    Index cells = 0;
    for (const Corner* corner : corners) {
      if (corner->is_firm) return corner->place;
      of_corners = of_corners + corner->place;
      for (Index k = 0; k < 4; ++k) {
        const Index cell = cell_beside(*corner->sheet, corner->j, corner->i, k);
        if (cell < 0) continue;
        of_cells = of_cells + centres_[cell];
        ++cells;
      }
    }
    const bool is_ringed = cells >= 4 || (cells == 3 && corners.size() == 3);
    return unit(is_ringed ? of_cells : of_corners);
  }

  std::vector<Vector> centres_;
  Index columns_;
  std::vector<Sheet> sheets_;
};

}  // namespace

void add_midway_corners(regrid::Polygons& cells, const Shape& shape, std::span<const Staggered> hints) {
  MidwayCorners corners(directions_of(cells.latitudes, cells.longitudes), shape.rbegin()[1], shape.back());
  for (const Staggered& hint : hints) {
    for (const Index offset : {0, 1}) corners.take(hint, offset);
  }
  corners.weld();
  make_room_for_corners(cells, 4);
  corners.write_to(cells, [](Index /*cell*/) { return true; });
}

void replace_by_midway_corners(regrid::Polygons& cells, const Shape& shape, std::span<const Index> wrong) {
  MidwayCorners corners(directions_of(cells.latitudes, cells.longitudes), shape.rbegin()[1], shape.back());
  corners.weld();
  corners.write_to(cells, [&](Index cell) { return std::ranges::binary_search(wrong, cell); });
}

}  // namespace eofkit::dataset
