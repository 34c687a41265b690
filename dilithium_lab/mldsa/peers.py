"""Open implementations of ML-DSA, to set beside a front.

pqm4 (commit cc2c1b9, -O3) and PQClean (3730b32a, -Os) were built with arm-none-eabi-gcc 12.2.1 and
run in Unicorn 2.1.4. The work is that of benchmarks/headline.py. Their stack is their RAM.
"""

from dilithium_lab.engine.scheme import Landmark

_SETS = ("ML-DSA-44", "ML-DSA-65", "ML-DSA-87")

# (stack bytes, instructions, and for pqm4 estimated cycles) at each of the three levels.
_MEASURED: dict[tuple[str, str], dict[str, tuple[tuple[int, ...], ...]]] = {
    ("cortex-m4", "pqm4 m4fstack"): {
        "keygen": ((4408, 1593604, 1759351), (4408, 3054027, 3369205), (4408, 5260061, 5791504)),
        "sign": ((5048, 9664190, 11429200), (6584, 19387106, 23175693), (8112, 25909289, 30967908)),
        "verify": ((2672, 2513641, 3054284), (2672, 4437193, 5387159), (2672, 7670892, 9289543)),
    },
    ("cortex-m4", "pqm4 m4f"): {
        "keygen": ((38296, 1264587, 1395864), (60824, 2257284, 2487801), (97688, 3874718, 4259112)),
        "sign": ((44784, 3322326, 3743333), (68840, 5343890, 6058600), (107752, 7084071, 7978312)),
        "verify": ((8872, 1262078, 1395305), (9848, 2153139, 2379717), (11912, 3750189, 4137609)),
    },
    ("cortex-m4", "PQClean"): {
        "keygen": ((38324, 2183517), (60852, 3890333), (97716, 6651123)),
        "sign": ((51764, 6767618), (79412, 11005870), (122420, 14217409)),
        "verify": ((35988, 2273226), (57524, 3850347), (92628, 6632436)),
    },
    ("cortex-m0plus", "PQClean"): {
        "keygen": ((38384, 4261970), (60912, 7303621), (97776, 12231103)),
        "sign": ((51800, 19923260), (79448, 32965309), (122456, 40241974)),
        "verify": ((36032, 4900343), (57568, 7983879), (92672, 13140321)),
    },
}


def peers(parameter_set: str, operation: str, target: str) -> list[Landmark]:
    if parameter_set not in _SETS:
        return []
    level = _SETS.index(parameter_set)
    return [
        Landmark(name, *figures[operation][level])
        for (core, name), figures in _MEASURED.items()
        if core == target
    ]
