/* What the entry points of an export need around a schedule. */

/* The stores are volatile, so that no compiler drops them, even at link time. */
LAB_NOINLINE void lab_wipe(void *start, size_t size)
{
    volatile uint8_t *bytes = (volatile uint8_t *)start;
    if ((uintptr_t)start % 4 == 0) {
        for (; size >= 16; size -= 16, bytes += 16) {
            volatile lab_u32 *words = (volatile lab_u32 *)(volatile void *)bytes;
            words[0] = 0;
            words[1] = 0;
            words[2] = 0;
            words[3] = 0;
        }
    }
    while (size--)
        *bytes++ = 0;
}

LAB_INLINE int lab_overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size && b_size &&
           ((uintptr_t)a - (uintptr_t)b < b_size || (uintptr_t)b - (uintptr_t)a < a_size);
}

/* Writing a signature over its own message would destroy the message, and so would zeroing it. */
LAB_NOINLINE int lab_message_overlaps(const lab_message *message, const void *buffer, size_t size)
{
    return lab_overlap(message->data, message->length, buffer, size) ||
           (message->context_length != LAB_MESSAGE_IS_MU &&
            lab_overlap(message->context, message->context_length, buffer, size));
}

/* A kernel's last values stay in the registers that a function need not restore, from where an
   interrupt or the next call would push them. */
#if defined(__GNUC__) && defined(__arm__)
#define LAB_WIPE_REGISTERS()                                                              \
    __asm__ volatile("movs r0, #0\n\tmovs r1, #0\n\tmovs r2, #0\n\tmovs r3, #0\n\tmov ip, r0" \
                     ::: "r0", "r1", "r2", "r3", "ip", "cc", "memory")
#else
#define LAB_WIPE_REGISTERS() ((void)0)
#endif
