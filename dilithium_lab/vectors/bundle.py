"""The small set of vectors that the repository keeps in vectors/."""

from dilithium_lab.spec.parameters import SETS
from dilithium_lab.spec.scheme import scheme
from dilithium_lab.vectors.acvp import acvp_files
from dilithium_lab.vectors.c_arrays import c_header
from dilithium_lab.vectors.edges import edge_cases
from dilithium_lab.vectors.intermediate import steps
from dilithium_lab.vectors.kat import kat_cases, kat_req, kat_rsp

_RECORDS = 3
_SET = "ML-DSA-44"


def bundle() -> dict[str, str]:
    """Each file's text, by its name."""
    files = {f"kat/{name}.rsp": kat_rsp(name, _RECORDS) for name in SETS}
    files["kat/all.req"] = kat_req(_RECORDS)
    files[f"kat/{_SET}.h"] = c_header(kat_cases(_SET, _RECORDS))
    files |= {f"edges/{_SET}/{name}": text for name, text in acvp_files(edge_cases(_SET)).items()}
    seed, message = bytes(32), b""
    pk, sk = scheme(_SET).keygen(seed)
    signing = steps(_SET, "sign", sk, message, deterministic=True)
    return files | {
        f"steps/{_SET}-keygen.txt": f"{steps(_SET, 'keygen', seed)}\n",
        f"steps/{_SET}-sign.txt": f"{signing}\n",
        f"steps/{_SET}-verify.txt": f"{steps(_SET, 'verify', pk, message, signing['signature'])}\n",
    }
