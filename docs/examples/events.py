"""Runs an analysis file. The source could as well be a list of ROOT files, or an Awkward array."""

import subprocess
from pathlib import Path

from thresher import events

subprocess.run(["thresher", "simulate", "events", "-o", "events.h5", "-n", "100000", "--overwrite"], check=True)

result = events.run("events.h5", Path(__file__).with_name("z.toml"))
for name, stage in result.cutflow.items():
    print(f"{name}: {stage.events} events")
mass = result.histograms["z_mass"]
low, high = mass.axes[0][int(mass.values().argmax())]
print(f"the peak is at {(low + high) / 2:.0f} GeV")
