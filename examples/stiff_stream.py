"""Steps stiff_network.json in chunks of 50 ms, and looks at each chunk's traces while the next one is computed.

Usage: python examples/stiff_stream.py
"""

from pathlib import Path

import neurobatch as nb

CHUNK, CHUNKS = 50, 12

with nb.Batch(Path(__file__).with_name("stiff_network.json")) as batch:
    print("ms    peak voltage of each cell, at the strongest coupling")
    coming = batch.step(time=CHUNK)  # returns at once
    for chunk in range(CHUNKS):
        frame = coming
        if chunk + 1 < CHUNKS:
            coming = batch.step(time=CHUNK)
        peaks = frame["v"][:, -1].max(axis=0)  # waits for this frame alone; [sample, simulation, neuron]
        print(f"{chunk * CHUNK:3}", *(f"{peak:6.1f}" for peak in peaks))
