/* Frames that only assembly has. Each function is a `shape` (oracle.h) unless it says otherwise. */
__asm__(".macro function name\n"
        "    .text; .globl \\name; .type \\name, @function\n"
        "    \\name:\n"
        ".endm\n"
        ".macro save register\n"
        "    push %\\register; .cfi_adjust_cfa_offset 8; .cfi_rel_offset \\register, 0\n"
        ".endm\n"
        ".macro restore register\n"
        "    pop %\\register; .cfi_adjust_cfa_offset -8; .cfi_restore \\register\n"
        ".endm");

/* The CFA comes from a register, and the callee saves that register and overwrites it. */
__asm__(".irp base, rbx, rbp, r12, r13, r14, r15\n"
        "function overwrite_\\base; .cfi_startproc\n"
        "    save \\base; mov $1, %\\base\n"
        "    call *%rdi\n"
        "    restore \\base; ret; .cfi_endproc\n"
        "function based_on_\\base; .cfi_startproc\n"
        "    save \\base; mov %rsp, %\\base; .cfi_def_cfa_register \\base\n"
        "    and $-128, %rsp; call overwrite_\\base@PLT\n"
        "    mov %\\base, %rsp; .cfi_def_cfa_register rsp\n"
        "    restore \\base; ret; .cfi_endproc\n"
        ".endr");

__asm__("function return_address_in_register; .cfi_startproc\n"
        "    save rbx; mov 8(%rsp), %rbx; .cfi_register rip, rbx\n"
        "    movq $0, 8(%rsp); call overwrite_rbx@PLT\n"
        "    mov %rbx, 8(%rsp); .cfi_offset rip, -8\n"
        "    restore rbx; ret; .cfi_endproc");

/* Five bytes that run at any address. */
__asm__("function undescribed; push %rax; call *%rdi; pop %rax; ret");

/* Claims a frame pointer, and sets it to its second argument. */
__asm__("function with_frame_pointer; .cfi_startproc\n"
        "    save rbp; mov %rsi, %rbp; .cfi_def_cfa_register rbp\n"
        "    call *%rdi; .cfi_def_cfa_register rsp\n"
        "    restore rbp; ret; .cfi_endproc");

/* Calls its second argument with the first, raising SIGTRAP after each instruction. */
__asm__("function single_step; .cfi_startproc\n"
        "    save rbx\n"
        "    pushf; .cfi_adjust_cfa_offset 8; orq $0x100, (%rsp)\n"
        "    popf; .cfi_adjust_cfa_offset -8\n"
        "    call *%rsi\n"
        "    pushf; .cfi_adjust_cfa_offset 8; andq $~0x100, (%rsp)\n"
        "    popf; .cfi_adjust_cfa_offset -8\n"
        "    restore rbx; ret; .cfi_endproc");
