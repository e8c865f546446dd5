/* All that the agent knows about the processor. Registers go by their DWARF numbers. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef __x86_64__
#error "The unwinder supports only x86-64"
#endif

enum {
    MACHINE_FRAME_POINTER = 6,
    MACHINE_SP = 7,
    /* The column of the return address. */
    MACHINE_PC = 16,
    MACHINE_REGISTER_COUNT = 17,
    MACHINE_PRESERVED_COUNT = 6,
    /* Where a call leaves its return address, from the caller's stack pointer. */
    MACHINE_RETURN_OFFSET = -8,
    /* The kernel maps nothing higher unless a program insists. */
    MACHINE_ADDRESS_BITS = 48,
    MACHINE_PAGE_SIZE = 4096,
    /* Of the thread id in glibc's thread descriptor. It is private: check it before use. */
    MACHINE_PTHREAD_TID_OFFSET = 720,
    /* In bytes: how much of a function is searched for its prologue, and the longest call. */
    MACHINE_PROLOGUE_SIZE = 160,
    MACHINE_CALL_SIZE = 7,
};

/* What a function must restore for its caller: rbp, rbx and r12 to r15. */
static const uint8_t machine_preserved[MACHINE_PRESERVED_COUNT] = {6, 3, 12, 13, 14, 15};

/* A register whose value is unknown is 0. */
struct registers {
    uint64_t values[MACHINE_REGISTER_COUNT];
    /* Where each was read from, for trail_add() once it is used. */
    uint64_t origins[MACHINE_REGISTER_COUNT];
};

/* Stores the preserved registers, the stack pointer and the address of this very code only. */
static inline __attribute__((always_inline)) void machine_capture(struct registers *registers)
{
    __asm__ volatile("movq %%rbx, 3*8(%1)\n\t"
                     "movq %%rbp, 6*8(%1)\n\t"
                     "movq %%rsp, 7*8(%1)\n\t"
                     "movq %%r12, 12*8(%1)\n\t"
                     "movq %%r13, 13*8(%1)\n\t"
                     "movq %%r14, 14*8(%1)\n\t"
                     "movq %%r15, 15*8(%1)\n\t"
                     "leaq 0(%%rip), %%rax\n\t"
                     "movq %%rax, 16*8(%1)"
                     : "=m"(registers->values)
                     : "r"(registers->values)
                     : "rax", "memory");
}

/* Whether a relocation of this type fills the slot through which an import is called. */
static inline bool machine_relocates_import(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

/* A counter that runs at a steady rate on most machines. It waits for no instruction. */
static inline uint64_t machine_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* The room that a function with a frame pointer makes for its locals, going by its first bytes. */
uint64_t machine_locals_size(const uint8_t code[MACHINE_PROLOGUE_SIZE]);

/* Whether the bytes before an address can be a call. */
bool machine_ends_in_call(const uint8_t code[MACHINE_CALL_SIZE]);
