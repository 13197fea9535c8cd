#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>

#include "conformance/queue_fixture.hpp"

using hawser::range;

namespace {

/// A box in a buffer of bytes, by plain arithmetic.
struct box {
  template <class Buffer>
  [[nodiscard]] auto in(const Buffer& whole, const range<3>& size) const {
    return whole.slice(start, whole.size() - start).view(size, row, plane);
  }

  [[nodiscard]] std::size_t at(std::size_t x, std::size_t y, std::size_t z) const {
    return start + x + (y * row) + (z * plane);
  }

  std::size_t start;
  std::size_t row;
  std::size_t plane;
};

template <class Visit>
void for_each_index(const range<3>& size, Visit visit) {
  const auto [width, height, depth] = size.extents();
  for (std::size_t i = 0; i < size.size(); ++i) visit(i % width, i / width % height, i / width / height);
}

std::vector<std::uint8_t> noise(std::size_t count, std::minstd_rand& random) {
  std::vector<std::uint8_t> values(count);
  for (std::uint8_t& each : values) each = static_cast<std::uint8_t>(random() >> 8U);
  return values;
}

/// Copies, fills and the host's copies of boxes of every shape and alignment, beside a model.
template <class FromKind, class ToKind>
void check_boxes() {
  constexpr std::size_t room = 700;
  const hawser::device<backend> dev;
  auto q = queue_for(dev);
  std::minstd_rand random{7};
  const std::vector<std::uint8_t> source = noise(room, random);
  std::vector<std::uint8_t> model = noise(room, random);
  const auto from = holding(dev, source, FromKind{});
  const auto to = holding(dev, model, ToKind{});
  for (int round = 0; round < 30; ++round) {
    const range size{random() % 10, 1 + (random() % 7), 1 + (random() % 3)};
    const auto place = [&] {
      const std::size_t row = size.extents()[0] + (random() % 2 * (random() % 8));
      return box{random() % 9, row, (row * size.extents()[1]) + (random() % 2 * (random() % 8))};
    };
    const box a = place();
    const box b = place();
    std::vector<std::uint8_t> packed(size.size());
    if (round % 3 == 0) {
      q.copy(a.in(from, size), b.in(to, size));
    } else if (round % 3 == 1) {
      a.in(from, size).copy_to_host(packed);
      b.in(to, size).copy_from_host(packed);
    } else {
      q.fill(b.in(to, size), 9);
    }
    for_each_index(size, [&](auto... xyz) { model[b.at(xyz...)] = round % 3 == 2 ? 9 : source[a.at(xyz...)]; });
    REQUIRE_MESSAGE((contents(to) == model), "round ", round);
  }
}

/// The kind that is furthest from the CPU, of those that the tests' queue reaches.
using far_kind = std::tuple_element_t<std::tuple_size_v<all_kinds> - 1, all_kinds>;

}  // namespace

TEST_SUITE_BEGIN("views");

TEST_CASE("copies and fills of views touch their rows and nothing else") {
  check_boxes<hawser::cached_t, hawser::cached_t>();
  check_boxes<hawser::cached_t, far_kind>();
  check_boxes<far_kind, hawser::cached_t>();
  check_boxes<far_kind, far_kind>();
}

TEST_CASE_FIXTURE(with_queue, "a view larger than any stage is copied and filled whole") {
  using pixel = std::array<std::uint8_t, 3>;
  for (const auto& [width, height] : {std::pair<std::size_t, std::size_t>{1001, 801}, {800'001, 2}}) {
    const std::size_t stride = width + 2;
    std::vector<pixel> model(stride * height);
    const auto whole = holding(dev, model);
    const auto other = holding(dev, model);
    q.fill(whole.view(range{width, height}, stride), pixel{1, 2, 3});
    q.copy(whole.view(range{width, height}, stride), other.view(range{width, height}, stride));
    for (std::size_t y = 0; y < height; ++y) std::fill_n(&model[y * stride], width, pixel{1, 2, 3});
    CHECK(std::memcmp(contents(other).data(), model.data(), model.size() * sizeof(pixel)) == 0);
  }
}

TEST_CASE_FIXTURE(with_queue, "a column is one command, to another column of its matrix or to a buffer") {
  const auto cells = holding(dev, counting(12), far_kind{});
  const auto matrix = cells.view(range{4, 3});
  const auto column = [&](int x) { return matrix.crop({x, 0}, range{1, 3}); };
  const auto packed = holding(dev, ints(3));
  const std::uint64_t before = q.copy(column(2), column(0)).value();
  CHECK(q.copy(column(1), packed).value() == before + 1);
  q.copy(packed, column(3));
  CHECK(contents(cells) == ints{2, 1, 2, 1, 6, 5, 6, 5, 10, 9, 10, 9});

  CHECK(THROWN_BY(q.copy(matrix.crop({0, 0}, range{2, 2}), matrix.crop({1, 1}, range{2, 2}))).mentions("overlap"));
  CHECK(THROWN_BY(q.copy(column(0), matrix.crop({1, 0}, range{3, 1})))
            .mentions("has 1 x 3 elements and the target 3 x 1"));
  CHECK(THROWN_BY(q.copy(matrix, packed)).mentions("has 12 elements and the target 3"));
  CHECK(THROWN_BY(matrix.copy_from_host(ints(11))).mentions("the view has 4 x 3 elements and the span 11"));
}

TEST_CASE_FIXTURE(with_queue, "a view's guards wait for its commands, and leave the gaps alone") {
  const auto cells = holding(dev, ints(12));
  const auto middle = cells.view(range{4, 3}).crop({1, 0}, range{2, 3});
  q.fill(cells, 5);
  {
    const auto pixels = middle.overwrite();
    for (int y = 0; y < 3; ++y) std::ranges::fill(pixels.row(y), y);
    pixels(1, 2) = 8;
  }
  q.call([](hawser::strided<int, 2> part) { part(0, 1) += static_cast<int>(part.stride(1) * part.extent(1)); },
         inout(middle));
  CHECK(middle.read()(0, 1) == 13);
  CHECK(contents(cells) == ints{5, 0, 0, 5, 5, 13, 1, 5, 5, 2, 8, 5});
}

TEST_CASE_FIXTURE(with_queue, "a view that a failed command was to write throws until it is written again") {
  const auto corner = holding(dev, ints(12)).view(range{2, 2}, 4);
  q.call([](hawser::strided<int, 2> /*part*/) { throw_boom(); }, out(corner));
  CHECK(THROWN_BY(corner.read()) == "boom");
  corner.copy_from_host(ints{1, 2, 3, 4});
  CHECK(contents(corner) == ints{1, 2, 3, 4});
}

TEST_CASE_FIXTURE(with_device, "a view or a crop that does not fit is refused, whatever would overflow") {
  const auto b = holding(dev, ints(10));
  CHECK(b.view(range{2, 3}, 4).span().size() == 10);
  CHECK(THROWN_BY(b.view(range{3, 3}, 4)).mentions("3 x 3 elements with strides of 1 x 4 do not fit in 10"));
  CHECK(THROWN_BY(b.view(range{3, 2}, 2)).mentions("a row of 3 elements does not fit in a stride of 2"));
  CHECK(THROWN_BY(b.view(range{2, 2, 2}, 3, 4)).mentions("a plane of 5 elements"));
  CHECK(THROWN_BY(b.view(range{1, 2}, -1)) == errc::out_of_range);
  CHECK(THROWN_BY(b.view(range{1, 2}, SIZE_MAX)) == errc::out_of_range);
  CHECK(THROWN_BY(b.view(range{1, 17}, (SIZE_MAX / 16) + 1)) == errc::out_of_range);
  CHECK(b.view(range{0, SIZE_MAX}, SIZE_MAX).empty());

  const auto part = b.view(range{4, 2}, 5).crop({1, 0}, range{2, 2});
  CHECK(part.crop({2, 2}, range{0, 0}).empty());
  CHECK(THROWN_BY(part.crop({1, 0}, range{2, 1})).mentions("offset 1 and count 2 along axis 0 do not fit in 2 x 2"));
  CHECK(THROWN_BY(part.crop({0, SIZE_MAX}, range{1, 2})) == errc::out_of_range);
  CHECK(THROWN_BY(part.crop({-1, 0}, range{1, 1})) == errc::out_of_range);
}

TEST_SUITE_END();
