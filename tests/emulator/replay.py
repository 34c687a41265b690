"""C that replays the spec's answers, behind the interfaces that `measure` calls."""

import json

from dilithium_lab.spec import Scheme
from dilithium_lab.spec.parameters import parameters

MESSAGES = [b"a", b"bb"]


def answers(name, messages=MESSAGES, rnd=None):
    """Tables PK and SK, and `find`, which gives the signature of a message or NULL."""
    scheme = Scheme(parameters(name))
    pk, sk = scheme.keygen(bytes(scheme.parameters.seed_bytes))
    tables = {"PK": pk, "SK": sk}
    finds = ""
    for n, message in enumerate(messages):
        signature = scheme.sign(sk, message, deterministic=rnd is None, rnd=rnd)
        tables |= {f"M{n}": message, f"S{n}": signature}
        finds += f"if (n == sizeof M{n} && !memcmp(m, M{n}, n)) return S{n};\n"
    return (
        "#include <stdint.h>\n#include <string.h>\n#define APART __attribute__((noipa))\n"
        "typedef uint8_t u8; typedef const uint8_t *in;\n"
        + "".join(f"static const u8 {k}[] = {{{str(list(v))[1:-1]}}};\n" for k, v in tables.items())
        + f"static in find(in m, size_t n) {{ {finds} return 0; }}\n"
    )


EXPORT = """
APART void lab_keccak_f(volatile u8 *state) { for (int i = 0; i < 200; i++) state[i] = i; }
APART void lab_k_copy_1(u8 *to, in from, size_t n, u8 *arena) {
    lab_keccak_f(arena);
    memcpy(to, from, n);
}
int lab_keygen(u8 *pk, u8 *sk, in seed, void *arena) {
    lab_k_copy_1(pk, PK, sizeof PK, arena);
    lab_k_copy_1(sk, SK, sizeof SK, arena);
    return seed[31];
}
int lab_sign(u8 *sig, in m, size_t mlen, in ctx, size_t ctxlen, in rnd, in sk, void *arena) {
    if (ctx || ctxlen || rnd || memcmp(sk, SK, sizeof SK) || !find(m, mlen)) return -1;
    for (size_t i = 0; i < mlen; i++) lab_k_copy_1(sig, find(m, mlen), sizeof S0, arena);
    return 0;
}
int lab_verify(in sig, size_t siglen, in m, size_t mlen, in ctx, size_t ctxlen, in pk, void *a) {
    if (ctx || ctxlen || !a || memcmp(pk, PK, sizeof PK)) return -1;
    return memcmp(sig, find(m, mlen), siglen);
}
"""

PQCLEAN = """
#include <stdlib.h>
int randombytes(u8 *out, size_t n);
int initialised = 7, zeroed;
int NAME(keypair)(u8 *pk, u8 *sk) {
    u8 seed[32] = {1}, *volatile a = malloc(100), *volatile b = calloc(4, 25);
    free(a);
    b = realloc(b, 150);
    randombytes(seed, 32);
    memcpy(pk, PK, sizeof PK);
    memcpy(sk, SK, sizeof SK);
    int dirty = b[99];
    free(b);
    return seed[0] | dirty | (initialised - 7) | zeroed;
}
int CTX(signature)(u8 *sig, size_t *siglen, in m, size_t mlen, CONTEXT in sk) {
    DRAW;
    memcpy(sig, find(m, mlen), *siglen = sizeof S0);
    return memcmp(sk, SK, sizeof SK) | CONTEXT_LENGTH;
}
int CTX(verify)(in sig, size_t siglen, in m, size_t mlen, CONTEXT in pk) {
    return memcmp(pk, PK, sizeof PK) | memcmp(sig, find(m, mlen), siglen) | CONTEXT_LENGTH;
}
"""


def write_export(folder, name="ML-DSA-44", messages=MESSAGES, edit=("", ""), **changes):
    operations = {
        operation: {"function": f"lab_{operation}", "arena_bytes": 200, "options": {"cs": "ntt"}}
        for operation in ("keygen", "sign", "verify")
    }
    manifest = {"format": "dilithium-lab-export", "version": 1, "prefix": "lab"}
    manifest |= {"target": "cortex-m4", "key_format": "standard"}
    manifest |= {"sets": [{"name": parameters(name).name, "operations": operations}]} | changes
    assert edit[0] in EXPORT
    (folder / "selftest").mkdir(parents=True)
    (folder / "selftest" / "main.c").write_text("#error not a part of the build")
    (folder / "lab.c").write_text(answers(name, messages) + EXPORT.replace(*edit))
    (folder / "export.json").write_text(json.dumps(manifest))
    return folder


def pqclean_source(name, prefix="", context=True, rnd=None):
    macros = {
        "NAME(f)": f"{prefix}crypto_sign_##f",
        "CTX(f)": f"{prefix}crypto_sign_##f" + "##_ctx" * context,
        "CONTEXT": "in ctx, size_t ctxlen," * context,
        "CONTEXT_LENGTH": "ctxlen" if context else "0",
        "DRAW": f"randombytes(sig, {len(rnd)})" if rnd else "",
    }
    defines = "".join(f"#define {macro} {body}\n" for macro, body in macros.items())
    return answers(name, rnd=rnd) + defines + PQCLEAN
