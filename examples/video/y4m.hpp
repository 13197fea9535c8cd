#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "file.hpp"
#include "frame.hpp"

/// Reads the luma of a YUV4MPEG2 video.
class y4m_reader {
 public:
  explicit y4m_reader(file& input) : input_{&input} {
    if (input.read(std::span{magic_}) != magic_.size() || !std::ranges::equal(magic_, std::string_view{"YUV4MPEG2 "})) {
      input.refuse("not a Y4M video: it does not start with YUV4MPEG2; try ffmpeg -i FILE -f yuv4mpegpipe");
    }
    std::string colours;
    std::string colours_by_extension = "420";
    for (const std::string& word : read_words("the header")) {
      if (word[0] == 'W') size_.width = parse_size("width", word);
      if (word[0] == 'H') size_.height = parse_size("height", word);
      if (word[0] == 'C') colours = word.substr(1);
      if (word.starts_with("XYSCSS=")) colours_by_extension = word.substr(word.find('=') + 1);
      if (word[0] == 'F' || word[0] == 'I' || word[0] == 'A' || word.starts_with("XCOLORRANGE=")) kept_ += " " + word;
    }
    if (size_.pixels() == 0)
      input.refuse(std::string{"the header gives no "} + (size_.width == 0 ? "width" : "height"));
    if (size_.pixels() > most_pixels) {
      input.refuse("the size " + std::to_string(size_.width) + "x" + std::to_string(size_.height) +
                   " is too large: a frame may have " + std::to_string(most_pixels) + " pixels");
    }
    parse_colours(colours.empty() ? colours_by_extension : colours);
  }

  [[nodiscard]] frame_size size() const { return size_; }

  /// The header of a grey video with this one's size, depth and timing. A depth that Y4M has no grey format for
  /// counts as 16 bits.
  [[nodiscard]] std::string mono_header() const {
    const bool has_a_name = size_.bits <= 10 || size_.bits == 12;
    const std::string depth = size_.bits == 8 ? "" : std::to_string(has_a_name ? size_.bits : 16);
    return "YUV4MPEG2 W" + std::to_string(size_.width) + " H" + std::to_string(size_.height) + kept_ + " Cmono" +
           depth + "\n";
  }

  /// Reads the next frame's luma, and its line for the output. Returns false at the end of the video.
  bool read(std::span<pixel> luma, std::string& line) {
    const std::string frame = "frame " + std::to_string(++frames_);
    std::array<pixel, 5> marker{};
    const std::size_t got = input_->read(marker);
    if (got == 0) return false;
    if (!std::equal(marker.begin(), marker.begin() + got, "FRAME")) {
      input_->refuse(frame + " does not start with FRAME; the header's size or colour format may be wrong");
    }
    line = "FRAME";
    for (const std::string& word : read_words(frame)) line += word[0] == 'I' ? " " + word : "";
    line += '\n';
    const std::size_t found = input_->read(luma) + input_->skip(chroma_bytes_);
    if (found != luma.size() + chroma_bytes_) {
      input_->refuse(frame + " is cut off after " + std::to_string(found) + " of " +
                     std::to_string(luma.size() + chroma_bytes_) + " bytes");
    }
    return true;
  }

 private:
  static constexpr std::size_t most_pixels = std::size_t{1} << 28;
  static constexpr std::size_t longest_line = 4096;

  /// The words up to the end of the line. It reads a byte at a time so that frames can be read straight into place.
  [[nodiscard]] std::vector<std::string> read_words(const std::string& what) const {
    std::vector<std::string> words;
    pixel previous = ' ';
    for (std::size_t length = 0; length < longest_line; ++length) {
      pixel next = 0;
      if (input_->read({&next, 1}) == 0) input_->refuse(what + " is cut off in its first line");
      if (next == '\n') return words;
      if (next != ' ' && previous == ' ') words.emplace_back();
      if (next != ' ') words.back() += next >= ' ' && next <= '~' ? static_cast<char>(next) : '?';
      previous = next;
    }
    input_->refuse(what + " has a line of more than " + std::to_string(longest_line) + " bytes");
  }

  [[nodiscard]] std::size_t parse_size(const std::string& name, const std::string& word) const {
    std::size_t value = 0;
    const char* const end = word.data() + word.size();
    if (std::from_chars(word.data() + 1, end, value).ptr != end || value == 0 || value > most_pixels) {
      input_->refuse("bad size: the " + name + " " + word.substr(1) + " is not a number from 1 to " +
                     std::to_string(most_pixels));
    }
    return value;
  }

  /// A name is a layout and then a siting, a depth or "alpha", as in 420jpeg, 422p10, mono16 and 444alpha.
  void parse_colours(const std::string& name) {
    std::string lower = name;
    for (char& each : lower) each = static_cast<char>(std::tolower(each));
    const std::string layout = lower.substr(0, lower.starts_with("mono") ? 4 : 3);
    std::string rest = lower.substr(layout.size());
    for (unsigned bits = 8; bits <= 16; ++bits) {
      if (rest == (layout == "mono" ? "" : "p") + std::to_string(bits)) size_.bits = bits, rest.clear();
    }
    const auto planes = [this](std::size_t count, std::size_t across, std::size_t down) {
      chroma_bytes_ =
          count * ((size_.width + across - 1) / across) * ((size_.height + down - 1) / down) * size_.sample_bytes();
    };
    if (layout == "420" && (rest.empty() || rest == "jpeg" || rest == "mpeg2" || rest == "paldv"))
      return planes(2, 2, 2);
    if (layout == "444" && rest == "alpha") return planes(3, 1, 1);
    if (layout == "444" && rest.empty()) return planes(2, 1, 1);
    if (layout == "422" && rest.empty()) return planes(2, 2, 1);
    if (layout == "411" && rest.empty()) return planes(2, 4, 1);
    if (layout == "mono" && rest.empty()) return;
    input_->refuse("unsupported colour format or bit depth C" + name +
                   ": mono, 411, 420, 422 and 444 work, with 8 to 16 bits; try ffmpeg -pix_fmt yuv420p");
  }

  file* input_;
  std::array<pixel, 10> magic_{};
  frame_size size_;
  std::string kept_;
  std::size_t chroma_bytes_ = 0;
  std::size_t frames_ = 0;
};
