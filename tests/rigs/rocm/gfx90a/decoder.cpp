#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>

#include "decoder.hpp"
#include "disassembler.hpp"
#include "operations.hpp"
#include "packed.hpp"
#include "syntax.hpp"

namespace gfx90a {
namespace {

/// Reads one instruction's text. A modifier that its operation has not declared is refused.
class parser {
 public:
  explicit parser(instruction& in) : in_{&in} {}

  void parse() {
    const std::vector<std::string_view> words = words_of(in_->text);
    find(words.front(), std::ranges::count(words, "clamp") != 0);
    if (is(operation::no_operands)) return;
    for (const std::string_view word : std::span{words}.subspan(1)) {
      if (const std::optional<operand> found = operand_in(word)) {
        in_->operands.at(in_->count++) = *found;
      } else if (!read_modifier(word)) {
        throw refusal{"the modifier or operand " + std::string{word}};
      }
    }
    apply_traits();
  }

 private:
  [[nodiscard]] bool is(operation::trait which) const { return in_->does.is(which); }

  void find(std::string_view mnemonic, bool has_clamp) {
    if (strip(mnemonic, "", "_dpp")) in_->moves = std::make_shared<movement>();
    for (const char* encoding : {"_e32", "_e64", "_sdwa"}) strip(mnemonic, "", encoding);
    std::string name{mnemonic};
    is_packed_ = name.starts_with("v_pk_");
    is_wide_ = name.ends_with("32");
    if (is_packed_) name.erase(2, 3);

    const operation* found = find_operation(name);
    if (found == nullptr) throw refusal{"the instruction " + std::string{mnemonic}};
    in_->clamped = has_clamp && found->is(operation::clamps);
    if (has_clamp && !in_->clamped) found = find_operation(name + " clamp");
    if (found == nullptr) throw refusal{"the modifier clamp"};
    in_->does = *found;
  }

  bool read_modifier(std::string_view word) {
    // The operations of the last two take them from the instruction's bits.
    if (word == "clamp" || word.starts_with("hwreg(") || word.starts_with("gpr_idx(")) return true;
    if (is(operation::accesses)) return read_access(word);
    if (!is(operation::lane_wise)) return false;
    return in_->moves ? read_movement(word, *in_->moves) : read_part(word) || read_halves(word);
  }

  bool read_access(std::string_view word) {
    in_->coherent |= word == "glc";
    if (word.starts_with("offset:swizzle(") || !strip(word, "offset:")) {
      // An address's register shows in the operands, and the offsets of these in the instruction's bits.
      return word == "glc" || word == "slc" || word == "offen" || word.starts_with("offset");
    }
    in_->offset = static_cast<i32>(number_in(word));
    return true;
  }

  bool read_part(std::string_view word) {
    operand* part = in_->operands.data();
    if (strip(word, "dst_unused:UNUSED_")) {
      part->preserves = word == "PRESERVE";
      part->extends = word == "SEXT";
      return true;
    }
    if (strip(word, "src0_sel:")) {
      part += in_->first_source();
    } else if (strip(word, "src1_sel:")) {
      part += in_->first_source() + 1;
    } else if (!strip(word, "dst_sel:")) {
      return false;
    }
    if (word == "DWORD") return true;
    part->width = word.starts_with("BYTE_") ? 8 : 16;
    part->shift = part->width * static_cast<u32>(word.back() - '0');
    return true;
  }

  bool read_halves(std::string_view word) {
    const bool has_two = is_packed_ || is(operation::mixes);
    if ((has_two || is(operation::selects)) && strip(word, "op_sel:[", "]")) {
      choices_.low_from = flags_in(word);
    } else if (has_two && strip(word, "op_sel_hi:[", "]")) {
      choices_.high_from = flags_in(word);
    } else if (is_packed_ && is(operation::clamps) && strip(word, "neg_lo:[", "]")) {
      choices_.low_negated = flags_in(word);
    } else if (is_packed_ && is(operation::clamps) && strip(word, "neg_hi:[", "]")) {
      choices_.high_negated = flags_in(word);
    } else {
      return false;
    }
    return true;
  }

  void apply_traits() {
    if (is(operation::accumulates))
      in_->operands.at(in_->count++) = {.kind = in_->result().kind, .index = in_->result().index};
    in_->operands[0].is_half = is(operation::half_result);
    for (u32 place = 1; place < in_->count; ++place) in_->operands[place].is_half = is(operation::half_sources);
    in_->operands[in_->first_source()].moved = in_->moves.get();
    if (is_packed_) return pack(*in_, choices_, is_wide_);
    if (is(operation::selects) || is(operation::mixes)) choose_halves(*in_, choices_);
  }

  instruction* in_;
  half_choices choices_;
  bool is_packed_ = false;
  bool is_wide_ = false;
};

/// What all threads have met.
struct decoded {
  /// Never destroyed, since kernels may run after static objects have gone.
  static decoded& get() {
    static decoded& instance = *new decoded;
    return instance;
  }

  std::mutex mutex;  ///< Also for the disassembler.
  std::unordered_map<u64, instruction> known;
};

instruction instruction_in(u64 bytes) {
  const disassembly found = disassemble(bytes);
  if (found.size == 0) throw trap{"it ran into bytes that are no instruction"};
  instruction in;
  in.size = found.size;
  in.immediate = static_cast<u16>(bytes);
  in.text = found.text;
  parser{in}.parse();
  return in;
}

}  // namespace

const instruction& decoder::look_up(u64 bytes) {
  auto& [mutex, known] = decoded::get();
  const std::lock_guard lock{mutex};
  const auto found = known.find(bytes);
  return found != known.end() ? found->second : known.emplace(bytes, instruction_in(bytes)).first->second;
}

std::string decoder::text_of(u64 bytes) {
  const std::lock_guard lock{decoded::get().mutex};
  return disassemble(bytes).text;
}

}  // namespace gfx90a
