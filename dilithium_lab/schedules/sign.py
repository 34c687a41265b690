"""Signing (FIPS 204 algorithm 7), in the form that tests w0 - c·s2."""

from allocator.program import Names, retry
from dilithium_lab.schedules.options import Options
from dilithium_lab.schedules.signer import Signer
from dilithium_lab.spec.parameters import MAX_ATTEMPTS, Parameters


def sign(v: Names, p: Parameters, options: Options, max_attempts: int = MAX_ATTEMPTS) -> None:
    signer = Signer(v, p, options)
    with retry(max_attempts, pause=options.pause == "on") as attempt:
        y = signer.expand_mask(attempt)
        kept = signer.commit(y)
        c = signer.sample_challenge()
        signer.check_z_and_r0(c, y, kept)

        # Hints may show in timing only once all of z, and their row's r0, have passed.
        signer.clear_hints()
        signer.make_hints(c, kept)
        for rows in signer.recompute_rows(y):
            c_again = c.again()
            signer.check_r0(c_again, rows)
            signer.make_hints(c_again, rows)
        signer.finish(c, y)
