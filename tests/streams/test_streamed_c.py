"""The streamed operations as C, on an emulated core, with their callbacks answered in Python."""

import json
import re
from functools import cache
from itertools import count

import pytest
from export.callers import need_toolchain
from export.test_assurance import host_program, self_test_in_callers_memory
from streams.attacks import attacks, naive

import dilithium_lab as lab
from dilithium_lab.vectors import edge_cases, rejection_examples

need_toolchain("cortex-m4")

from dilithium_lab.engine.emulator import Machine  # noqa: E402
from dilithium_lab.engine.measure.callbacks import Ends  # noqa: E402
from dilithium_lab.engine.scheme import buffers  # noqa: E402

slow = pytest.mark.slow
P44 = lab.SETS["ML-DSA-44"]
OK, INVALID, BAD_ARGUMENT, IO_ERROR, PAUSED = 0, -1, -2, -5, -6


class Device:
    def __init__(self, export):
        sources = {name: text for name, text in export.files.items() if "/" not in name}
        self.machine, self.export = Machine(export.toolchain.build(sources)), export
        self.units = {unit.operation: unit for unit in export.units}

    def call(self, operation, inputs, entry=0):
        """The status, and what was written. Every call must leave its arena wiped."""
        unit, machine = self.units[operation], self.machine
        entry, variables = unit.entries[entry], {each.id: each for each in buffers(unit.program)}
        ends = Ends(machine, unit.program, inputs)
        with machine.scope():
            passed = []
            for argument in entry.arguments:
                values = list(argument.passed(inputs)) if argument.passed else [None]
                if variables[argument.buffer].place.is_stream:
                    values[0] = ends.place(variables[argument.buffer])
                passed += [machine.input(x) if isinstance(x, bytes) else x for x in values]
            arena = machine.output(unit.layout.arena_bytes)
            machine.write(arena.address, b"\xa5" * arena.size)
            status = machine.call(entry.function(unit.name), *passed, arena).result
            assert not any(arena.read())
        return status, b"".join(ends.streams.written.values())


@cache
def device(target="cortex-m4", **options):
    return Device(lab.export(P44, stream=True, target=target, options={"pause": "on", **options}))


def failing(at, calls, answer):
    def callback(*arguments):
        if next(calls) == at:
            raise OSError
        return answer(*arguments)

    return callback


@pytest.mark.parametrize("operation", ["keygen", "sign", "verify"])
def test_a_callback_that_fails_at_any_call_gives_an_error_and_a_wiped_arena(operation):
    unit = device().units[operation]
    case = unit.task.cases[0]
    right = b"".join(case.outputs.values())
    for at in count():
        calls, inputs = count(), dict(case.inputs)
        for name in (each.id for each in buffers(unit.program) if each.place.is_stream):
            data = case.inputs.get(name)
            answer = (lambda start, size, data=data: data[start : start + size]) if data else id
            inputs[name] = failing(at, calls, answer)
        status, written = device().call(operation, inputs)
        if status == OK:
            break
        assert (status, next(calls)) == (IO_ERROR, at + 1) and right.startswith(written)
    assert written == right and next(calls) == at > P44.k


@pytest.mark.parametrize("options", [{}, pytest.param({"reread": "all"}, marks=slow)])
def test_storage_that_changes_is_never_accepted(options):
    for name, attack in attacks(P44).items():
        for skipped in range(1 - P44.k, 2):
            assert device(**options).call("verify", attack.inputs(skipped))[0] == INVALID, name


@slow
def test_the_same_storage_fools_a_naive_verifier():
    planted = Device(lab.export(P44, only="verify", stream=True, schedule=naive))
    assert {planted.call("verify", each.inputs())[0] for each in attacks(P44).values()} == {OK}


def signing(case):
    mu = lab.spec.hashing.shake256(case.sk[64:128] + b"\0\0" + case.message, 64)
    return {"mu": mu, "rnd": None, "sk": case.sk}


@pytest.mark.parametrize("options", [{}, pytest.param({"batch": 2}, marks=slow)])
def test_paused_signing_writes_nothing_and_goes_on_to_the_same_signature(options):
    for case in rejection_examples(P44).values():
        replies = [
            device(**options).call("sign", signing(case) | {"attempts": (first, 1)}, entry=-1)
            for first in range(len(case.rejections) + 1)
        ]
        assert replies == [*[(PAUSED, b"")] * len(case.rejections), (OK, case.signature)]


@slow
@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m0plus"])
def test_the_verifier_is_right_on_the_edge_cases(target):
    unit = device(target).units["verify"]
    [plan] = (each for each in device(target).export.plans if each.operation == "verify")
    for c in edge_cases(P44).verify:
        if len(c.signature) == P44.sig_bytes:
            inputs = unit.task.operation.inputs(plan, c.pk, c.message, c.signature, c.context)
            assert (device(target).call("verify", inputs)[0] == OK) == c.valid, c.label


def test_the_self_test_passes():
    assert self_test_in_callers_memory(device().export)[0] == 0


ATTESTING = """
#include <stdio.h>
#include <string.h>
#include "lab.h"
LAB_ALIGNED static uint64_t arena[(LAB_ARENA_BYTES + 7) / 8];
typedef struct { uint8_t bytes[LAB_SIGNATURE_BYTES]; size_t used; } store;
static int put(void *self, const uint8_t *from, size_t size)
{
    store *to = self;
    memcpy(to->bytes + to->used, from, size);
    return to->used += size, 0;
}
static int get(void *self, size_t offset, uint8_t *to, size_t size)
{
    return memcpy(to, ((store *)self)->bytes + offset, size), 0;
}
int main(void)
{
    static store pk, sig;
    uint8_t seed[32] = {0}, tr[64];
    lab_mu_state state;
    lab_public_key_stream(&(lab_writer){put, &pk}, seed, arena);
    lab_tr(&state, tr, pk.bytes, pk.used);
    for (; seed[0] < 2; seed[0]++, sig.used = 0)
        printf("%d ", lab_pairwise_test(&(lab_writer){put, &sig}, &(lab_reader){get, &sig},
            &(lab_reader){get, &pk}, tr, seed, arena));
    /* The arena starts in the second of this writer's two pointers. */
    memcpy(arena, &(lab_writer){put, &sig}, sizeof(lab_writer));
    printf("%d ", lab_public_key_stream((const void *)arena, seed, arena + 1));
    return 0;
}
"""


@slow
def test_a_seed_alone_makes_a_key_and_a_signature_that_pass_the_pairwise_test(tmp_path):
    export = lab.export("ML-DSA-65", stream=True, key_format="seed", target="portable")
    statuses = host_program(export, tmp_path, ATTESTING).split()
    assert statuses == [str(OK), str(INVALID), str(BAD_ARGUMENT)]


@slow
def test_measure_gives_whole_ram_the_traffic_and_the_longest_stretch(cli, tmp_path):
    lab.export(P44, tmp_path, stream=True)
    (messages := tmp_path / "messages.txt").write_text("one")
    done = cli("measure", tmp_path, "--watchdog", "--json", "--messages", messages)
    costs = {each["operation"]: each for each in json.loads(done.out)["operations"]}
    assert costs["keygen"]["written_bytes"] == P44.pk_bytes
    assert costs["sign"]["written_bytes"] == P44.sig_bytes
    assert costs["verify"]["read_bytes"] > P44.pk_bytes + P44.sig_bytes
    for name, added in {"keygen": 32, "sign": 64 + 32, "verify": 64 + 64}.items():
        cost = costs[name]
        assert cost["ram_bytes"] + added == cost["whole_ram_bytes"] <= 3072
        # One step at most lies between two feeds. The longest makes five or six Keccak-f.
        [keccak] = (row for row in cost["profile"] if row["function"] == "lab_keccak_f")
        assert 5 < cost["stretch_instructions"] * keccak["calls"] / keccak["instructions"] < 7


def test_the_watchdog_is_fed_before_each_kernel():
    source = lab.export(P44, strategy="reference").files["lab.c"]
    code = re.sub(r"/\*.*?\*/|\s", "", source, flags=re.DOTALL)
    calls = re.findall(r"(LAB_FEED\(\);)?(?:if\(!)?lab_k_\w+\(", code)
    assert "each++" in code and len(calls) > 50 and all(calls)


def test_the_watchdogs_hook_costs_nothing_when_it_is_not_used():
    export = device().export
    sources = {name: text for name, text in export.files.items() if "/" not in name}
    without, removed = re.subn(r"(?m)^ +LAB_FEED\(\);$", "", sources["lab.c"])
    plain = Machine(export.toolchain.build(sources | {"lab.c": without})).image
    assert removed and plain.flash_bytes == device().machine.image.flash_bytes
