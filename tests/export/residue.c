/* Runs keygen and signing on a stack of its own with two seeds, and compares what is left there.
   The exit status is 0 if it is the same. */
#define _XOPEN_SOURCE 600
#include <string.h>
#include <ucontext.h>

#include "lab.h"

static uint8_t seed[32], pk[LAB_PUBLIC_KEY_BYTES], sk[LAB_SECRET_KEY_BYTES];
static uint8_t sig[LAB_SIGNATURE_BYTES], stack[1 << 16], left[2][sizeof stack];
static uint64_t arena[LAB_ARENA_BYTES / 8 + 1];
static ucontext_t start, caller, callee;
static int signing, failed;

static void operate(void)
{
    failed |= signing ? lab_sign(sig, NULL, 0, NULL, 0, NULL, sk, arena)
                      : lab_keygen(pk, sk, seed, arena);
}

static void leave_residue(uint8_t *copy)
{
    memset(stack, 0xa5, sizeof stack);
    callee = start;
    callee.uc_stack.ss_sp = stack;
    callee.uc_stack.ss_size = sizeof stack;
    callee.uc_link = &caller;
    makecontext(&callee, operate, 0);
    swapcontext(&caller, &callee);
    memcpy(copy, stack, sizeof stack);
}

int main(void)
{
    /* Each run starts from the same registers, since it pushes some of them. */
    getcontext(&start);
    for (signing = 0; signing < 2; signing++) {
        /* The first run also binds the C library's functions, on this stack. */
        for (seed[0] = 0; seed[0] < 3; seed[0]++) {
            failed |= lab_keygen(pk, sk, seed, arena);
            leave_residue(left[seed[0] % 2]);
        }
        failed |= memcmp(left[0], left[1], sizeof stack);
    }
    return failed != 0;
}
