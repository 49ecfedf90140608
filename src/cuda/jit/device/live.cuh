/* A specialised kernel is handed a constant in place of its parameters, so that the compiler knows them all.
 * But pointers and scalars differ from call to call. As the build embeds a parameter structure, it turns each
 * such member into a Live one, which reads itself from the same place in the real parameters. */
#pragma once

#include "base/dtype.h"
#include "hardware.cuh"

#define QUOTED(text) #text
#define PARAMETERS_OF(kernel) QUOTED(kernel) "_param_0"

DEVICE const void *constant_parameters();

DEVICE uint64_t parameter_address(const void *member) {
  uint64_t start;
  asm("mov.u64 %0, " PARAMETERS_OF(NAME) ";" : "=l"(start));
  return start + (__cvta_generic_to_constant(member) - __cvta_generic_to_constant(constant_parameters()));
}

DEVICE uint64_t parameter_word(uint64_t address) {
  uint64_t word;
  asm("ld.param.u64 %0, [%1];" : "=l"(word) : "l"(address));
  return word;
}

DEVICE void read_parameter(uint64_t address, bool &flag) {
  uint32_t byte;
  asm("ld.param.u8 %0, [%1];" : "=r"(byte) : "l"(address));
  flag = byte;
}

template <typename Byte>
DEVICE void read_parameter(uint64_t address, Byte *&pointer) {
  pointer = static_cast<Byte *>(__cvta_global_to_generic(parameter_word(address)));
}

DEVICE void read_parameter(uint64_t address, Scalar &scalar) {
  scalar = {__longlong_as_double(parameter_word(address)), __longlong_as_double(parameter_word(address + 8)),
            (int64_t)parameter_word(address + 16)};
}

template <typename T>
struct alignas(T) Live {
  /* In a structure that is initialised with no values, these are the only bytes that are set. */
  bool marks[sizeof(T)];

  constexpr Live() : marks{} {
    for (bool &mark : marks) mark = true;
  }
  /* A copy would not know its place. */
  Live(const Live &) = delete;

  DEVICE operator T() const {
    T value;
    read_parameter(parameter_address(this), value);
    return value;
  }
  DEVICE explicit operator uintptr_t() const { return (uintptr_t)T(*this); }
};

/* The language's own cast looks at no conversion operator. */
template <typename To, typename From>
DEVICE To reinterpret(From &&value) {
  return reinterpret_cast<To>(value);
}
template <typename To, typename T>
DEVICE To reinterpret(const Live<T> &member) {
  return reinterpret_cast<To>(T(member));
}
#define reinterpret_cast reinterpret
