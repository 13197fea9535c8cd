#pragma once

#include <climits>
#include <concepts>
#include <cstddef>
#include <opencv2/core/mat.hpp>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/view.hpp>

namespace hawser {

/// A type that OpenCV has a depth for. It may be const.
template <class T, class Plain = std::remove_const_t<T>>
concept opencv_element =
    std::same_as<Plain, unsigned char> || std::same_as<Plain, signed char> || std::same_as<Plain, unsigned short> ||
    std::same_as<Plain, short> || std::same_as<Plain, int> || std::same_as<Plain, float> || std::same_as<Plain, double>;

namespace detail {

/// Owns the guard behind some `cv::Mat`s, and goes with the last of them. OpenCV tells an allocator of that.
template <class Guard>
class mat_owner final : cv::MatAllocator {
 public:
  /// Has `matrix`, which owns nothing, keep the guard.
  static void attach(cv::Mat& matrix, Guard& access) {
    auto* const made = new mat_owner{std::move(access)};
    made->shared_.data = made->shared_.origdata = matrix.data;
    made->shared_.size = static_cast<std::size_t>(matrix.dataend - matrix.data);
    made->shared_.refcount = 1;
    matrix.u = &made->shared_;
  }

 private:
  explicit mat_owner(Guard access) : access_{std::move(access)}, shared_{this} {}

  // A matrix asks its own allocator, which is the default one, for new memory.
  cv::UMatData* allocate(int /*dimensions*/, const int* /*sizes*/, int /*type*/, void* /*data*/, std::size_t* /*steps*/,
                         cv::AccessFlag /*access*/, cv::UMatUsageFlags /*usage*/) const override {
    return nullptr;
  }
  bool allocate(cv::UMatData* /*data*/, cv::AccessFlag /*access*/, cv::UMatUsageFlags /*usage*/) const override {
    return false;
  }

  void deallocate(cv::UMatData* /*data*/) const override { delete this; }

  Guard access_;
  cv::UMatData shared_;
};

}  // namespace detail

/// A matrix over a view's own memory, which takes the guard over: `to_mat(roi.write())`. The access ends with the last
/// copy or part of the matrix. OpenCV has no const elements, so do not write to one from `read()`.
///
/// Each pixel is `channels` neighbouring elements. Throws `errc::invalid_argument` unless a row is a whole number of
/// pixels, and the sizes fit an `int`.
template <opencv_element T, memory_backend B, memory_kind Kind>
[[nodiscard]] cv::Mat to_mat(view_guard<T, B, Kind, 2> access, int channels = 1) {
  const strided<T, 2> all = access.elements();
  if (channels < 1 || channels > CV_CN_MAX || all.extent(0) % static_cast<std::size_t>(channels) != 0 ||
      (all.extent(0) | all.extent(1)) > INT_MAX) {
    detail::throw_error(errc::invalid_argument, "to_mat: a view of ", all.extent(0), " x ", all.extent(1),
                        " elements is no matrix of ", channels, " channels");
  }
  const int rows = static_cast<int>(all.extent(1));
  const int columns = static_cast<int>(all.extent(0)) / channels;
  const int type = CV_MAKETYPE(cv::DataType<std::remove_const_t<T>>::depth, channels);
  if (rows == 0 || columns == 0) return cv::Mat(rows, columns, type);  // NOLINT(modernize-return-braced-init-list)
  cv::Mat matrix(rows, columns, type, detail::pointer_at<void>(detail::address_of(all.data())),
                 all.stride(1) * sizeof(T));
  detail::mat_owner<view_guard<T, B, Kind, 2>>::attach(matrix, access);
  return matrix;
}

}  // namespace hawser
