"""Draw the table that compare.py prints. It needs matplotlib.

usage: speed_chart.py CHART.svg < TABLE
"""

import sys

import matplotlib.pyplot as plt

if len(sys.argv) != 2:
    sys.exit(__doc__)
rows = [line.strip("| \n").split(" | ") for line in sys.stdin if line.startswith("| ")][1:]
names = [row[0] for row in rows]
ours, theirs, floors = ([float(row[column].split()[0]) for row in rows] for column in (1, 2, 4))
speed_ups = [other / own for other, own in zip(theirs, ours, strict=True)]

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graphfit"})
figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
bars = axes.barh(names, speed_ups, color="#1f5fa8", label="graphfit")
axes.bar_label(bars, fmt="%.1f", padding=-22, color="white")
limits = [other / floor for other, floor in zip(theirs, floors, strict=True)]
axes.plot(limits, names, "|", markersize=14, color="#c0504d", label="the floor of this machine")
axes.axvline(1, color="black", linestyle="--", linewidth=0.8, label="the fastest of PyG and DGL")
axes.set(xlabel="speed-up")
axes.invert_yaxis()
axes.spines[["top", "right"]].set_visible(False)
axes.legend(loc="lower right", frameon=False)
figure.savefig(sys.argv[1], metadata={"Date": None})
