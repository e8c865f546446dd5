/* Built twice, with the same return address and frames of different sizes. */
#define TEXT(value) #value
#define NUMBER(value) TEXT(value)

__asm__(".set frame_size, " NUMBER(FRAME_SIZE));
__asm__(".text; .globl plain; .type plain, @function\n"
        "plain: .cfi_startproc\n"
        "sub $frame_size, %rsp; .cfi_adjust_cfa_offset frame_size\n"
        "call *%rdi\n"
        "add $frame_size, %rsp; .cfi_adjust_cfa_offset -frame_size\n"
        "ret; .cfi_endproc");
