"""pycryptodome's ML-DSA behind the arguments of our scheme."""

from support import need

need(modules=["Crypto.PublicKey.MLDSA"])

from Crypto.PublicKey import MLDSA  # noqa: E402
from Crypto.Signature import mldsa  # noqa: E402

ML_DSA = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")


def key(name, **parts):
    return MLDSA.construct(param_set=MLDSA.ParamSet(name), **parts)


def sign(name, sk, message, context=b"", rnd=None):
    how = {"deterministic": True} if rnd is None else {"randfunc": lambda _: rnd}
    return mldsa.new(key(name, sk=sk), context=context, **how).sign(message)


def verify(name, pk, message, signature, context=b""):
    verifier = mldsa.new(key(name, pk=pk), context=context)
    try:
        verifier.verify(message, signature)
    except ValueError:
        return False
    return True
