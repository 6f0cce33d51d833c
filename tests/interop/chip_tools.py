"""Compiling exported C, for this machine, a Cortex-M0 and a simulated ATmega328P. The benchmarks use it too."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from metanet import Architecture, Dataset, Model
from metanet.network.integer import IntegerInputs, IntegerNetwork

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SMALL = ["-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
CORTEX_M0 = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-nostartfiles", *SMALL]
AVR = ["avr-gcc", "-mmcu=atmega328p", *SMALL]

# Timer 1 counts cycles in sixty-fours, and the serial port carries the answers out of the simulator.
_AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "m.h"
static const %(type)s rows[%(rows)d][%(width)d] PROGMEM = {%(values)s};
static void put(char letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = letter; }
static void show(const void *value) {
    put('<');
    for (int i = 7; i >= 0; i--) put("0123456789abcdef"[((const uint8_t *)value)[i / 2] >> i %% 2 * 4 & 15]);
    put('\\n');
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    TCCR1B = 1 << CS11 | 1 << CS10;
    for (int n = 0; n < %(rows)d; n++) {
        %(type)s row[%(width)d];
        %(result)s out[%(outputs)d];
        memcpy_P(row, rows[n], sizeof row);
        TCNT1 = 0;
        %(call)s;
        uint32_t cycles = 64ul * TCNT1;
        show(&cycles);
        for (int i = 0; i < %(outputs)d; i++) show(out + i);
    }
    cli();
    sleep_mode();
}
"""
_HOST_MAIN = """
#include <stdio.h>
#include "m.h"
int main(void) {
    %(type)s row[%(width)d];
    %(result)s out[%(outputs)d];
    while (fread(row, sizeof row, 1, stdin)) { %(call)s; fwrite(out, sizeof out, 1, stdout); }
    return 0;
}
"""
_TYPES = {"int16": "int16_t", "int32": "int32_t", "float32": "float", "float64": "double"}


def run(*command, folder, **options):
    if shutil.which(command[0]) is None:
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done


def _fields(call, rows, result, outputs):
    types = {"type": _TYPES[rows.dtype.name], "result": _TYPES[result]}
    return types | {"call": call, "rows": len(rows), "width": rows.shape[1], "outputs": outputs}


def on_host(folder, call, rows, result="int32", outputs=1):
    """What `call`, a statement that reads `row` and fills `out`, gives for each row. `folder` holds m.c."""
    (folder / "main.c").write_text(_HOST_MAIN % _fields(call, rows, result, outputs))
    sanitizer = "-fsanitize=undefined,float-cast-overflow,bounds-strict", "-fno-sanitize-recover=all"
    run("gcc", *STRICT, *sanitizer, "main.c", "m.c", "-o", "main", folder=folder)
    return np.frombuffer(run(folder / "main", folder=folder, input=rows.tobytes()).stdout, result).reshape(-1, outputs)


def on_avr(folder, call, rows, result="int32", outputs=1):
    """As `on_host`, and the cycles that each row took. The rows must fit in flash."""
    values = ", ".join(
        "{" + ", ".join(map(str, row)).replace("nan", '__builtin_nan("")') + "}" for row in rows.tolist()
    )
    (folder / "main.c").write_text(_AVR_MAIN % (_fields(call, rows, result, outputs) | {"values": values}))
    run(*AVR, *STRICT, "main.c", "m.c", "-o", "avr.elf", folder=folder)
    done = run("simavr", "-m", "atmega328p", "-f", "16000000", "avr.elf", folder=folder)
    words = [int(word, 16) for word in re.findall(rb"<([0-9a-f]{8})", done.stdout + done.stderr)]
    table = np.array(words, np.uint32).reshape(len(rows), 1 + outputs)
    return table[:, 1:].view("int32" if result == "int32" else "float32"), table[:, 0]


def linked_size(folder, function="m_predict"):
    """The text and data of one function of m.c, with all that it calls, on a Cortex-M0."""
    run(*CORTEX_M0, f"-Wl,-e,{function}", "m.c", "-o", "m.elf", folder=folder)
    text, data = run("arm-none-eabi-size", "m.elf", folder=folder).stdout.splitlines()[1].split()[:2]
    return int(text) + int(data)


def random_model(sizes, classifies, rng, largest=3):
    """An integer model with these layers, whose weights are random."""
    shape = Architecture(tuple(map(int, sizes)), "relu", "softmax" if classifies else "linear")
    x, width, outputs = np.zeros((2, shape.sizes[0])), shape.sizes[0], shape.sizes[-1]
    if classifies:
        data = Dataset.from_arrays(x, [0, 1], classes=range(outputs))
    else:
        data = Dataset.from_arrays(x, rng.normal(size=(2, outputs)), task="regression")
    inputs = IntegerInputs(width, np.arange(width), np.zeros(width), np.ones(width))
    weights = rng.integers(-largest, largest + 1, shape.dim).astype(float)
    shifts = tuple(rng.integers(0, 12, len(sizes) - 2).tolist())
    return Model([IntegerNetwork(shape, weights, inputs, shifts, 0.01)], data.encoding)
