// A kernel as structured code on 32-bit integers, in no particular language.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "generator/kernels/primitives.h"
#include "support/launch_shape.h"

namespace fenceline::kernels {

// A comparison gives 0 or 1. Only a difference or a maximum may be negative.
enum class Operator { Add, Subtract, Multiply, Divide, Remainder, Xor, Min, Max, Less, AtLeast, Equal, Unequal };

class Value {
 public:
  enum class Kind { Constant, Variable, Element, Call, Operation };
  struct Node {
    Kind kind = Kind::Constant;
    int number = 0;
    std::string name;  // of a variable or an array
    Operator operation = Operator::Add;
    const Primitive* primitive = nullptr;
    std::vector<Value> operands;  // of an element, its index
  };

  Value(int number) : Value(Node{.number = number}) {}  // NOLINT(google-explicit-constructor): so that `k + 1` reads
  explicit Value(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  const Node* operator->() const { return node_.get(); }
  bool is(int number) const { return node_->kind == Kind::Constant && node_->number == number; }

 private:
  std::shared_ptr<const Node> node_;
};

// Three names are the hardware's: "threadIdx.x", "threadIdx.y" and "blockIdx.x".
Value variable(std::string name);
// As an operand of the kind s or g, it stands for its address.
Value element(std::string array, Value index);
Value call(std::string_view primitive, std::vector<Value> operands = {});
// Folds what is constant.
Value operate(Operator operation, const Value& left, const Value& right);

inline Value operator+(const Value& left, const Value& right) { return operate(Operator::Add, left, right); }
inline Value operator-(const Value& left, const Value& right) { return operate(Operator::Subtract, left, right); }
inline Value operator*(const Value& left, const Value& right) { return operate(Operator::Multiply, left, right); }
inline Value operator/(const Value& left, const Value& right) { return operate(Operator::Divide, left, right); }
inline Value operator%(const Value& left, const Value& right) { return operate(Operator::Remainder, left, right); }
inline Value operator^(const Value& left, const Value& right) { return operate(Operator::Xor, left, right); }
inline Value is_less(const Value& left, const Value& right) { return operate(Operator::Less, left, right); }
inline Value is_at_least(const Value& left, const Value& right) { return operate(Operator::AtLeast, left, right); }
inline Value is_equal(const Value& left, const Value& right) { return operate(Operator::Equal, left, right); }
inline Value is_unequal(const Value& left, const Value& right) { return operate(Operator::Unequal, left, right); }

struct Statement {
  enum class Kind {
    Let,     // name = values[0]
    Store,   // values[0] = values[1]
    Expect,  // counts an error unless values[0] == values[1]
    Do,      // values[0]
    If,      // values[0]
    While,   // values[0], with no body
    For,     // name from values[0] to below values[1], in steps of values[2]
    Part,    // a scope that `name` explains
  };

  Kind kind = Kind::Do;
  std::string name;
  std::vector<Value> values;
  std::vector<Statement> body;
};
using Statements = std::vector<Statement>;

Statement let(std::string name, Value value);
Statement store(Value target, Value value);
Statement expect(Value found, Value expected);
Statement perform(std::string_view primitive, std::vector<Value> operands = {});
Statement when(Value condition, Statements body);
Statement spin_while(Value condition);
Statement loop(std::string name, Value from, Value to, Statements body, int step = 1);
Statement part(std::string remark, Statements body);
void append(Statements& statements, const Statements& more);

struct Array {
  enum class Kind { Input, Global, Shared, Mbarriers };

  std::string name;
  Kind kind = Kind::Shared;
  int length = 0;

  bool is_parameter() const { return kind == Kind::Input || kind == Kind::Global; }
};

// The parameters are its global arrays and then `errors`, to which each thread adds what it has counted.
struct Code {
  std::string entry;
  std::vector<std::string> remarks;
  LaunchShape shape;
  std::vector<Array> arrays;
  Statements body;
  bool keeps_loops = true;  // a compiler is asked not to unroll them
};

// Each once, in the order of their first uses.
std::vector<const Primitive*> primitives_in(const Code& code);
// As `--arch` takes it.
std::string architecture_of(const Code& code);
std::size_t statement_count(const Statements& statements);

}  // namespace fenceline::kernels
