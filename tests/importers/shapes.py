"""Small SWC files, with NEURON's count of compartments, area and input resistance: see peer_figures.py."""

BRANCH = "4 3 30 0 0 1 {};5 3 230 0 0 0.8 4;6 3 230 300 0 0.3 5;7 3 530 0 0 0.4 5"
SHAPES = {
    "sphere alone": ("1 1 0 0 0 8 -1", 0, 0, 0),
    "three-point soma": ("1 1 0 0 0 8 -1;2 1 0 -8 0 8 1;3 1 0 8 0 8 1;" + BRANCH.format(1), 0, 0, 0),
    "soma of two arms": ("1 1 0 0 0 8 -1;2 1 0 -9 0 5 1;3 1 0 12 0 4 1;" + BRANCH.format(1), 0, 0, 0),
    "from the soma's start": ("1 1 0 0 0 3 -1;2 1 8 0 0 8 1;3 1 16 0 0 4 2;" + BRANCH.format(1), 0, 0, 0),
    "from the soma's middle": ("1 1 0 0 0 3 -1;2 1 8 0 0 8 1;3 1 16 0 0 4 2;" + BRANCH.format(2), 0, 0, 0),
    "from the soma's end": ("1 1 0 0 0 3 -1;2 1 8 0 0 8 1;3 1 16 0 0 4 2;" + BRANCH.format(3), 0, 0, 0),
    "neurite of one point": ("1 1 0 0 0 8 -1;2 3 200 0 0 1 1", 0, 0, 0),
    "fork at a stem": ("1 1 0 0 0 8 -1;2 2 -90 0 0 1 1;3 3 9 0 0 2 1;4 3 300 0 0 1 3;5 3 9 400 0 0.5 3", 0, 0, 0),
    "change of type": ("1 1 0 0 0 8 -1;2 3 9 0 0 1 1;3 3 99 0 0 1 2;4 2 500 0 0 0.3 3", 0, 0, 0),
    "repeated place": ("1 1 0 0 0 8 -1;2 3 9 0 0 3 1;3 3 70 0 0 3 2;4 3 70 0 0 1 3;5 3 400 0 0 1 4", 0, 0, 0),
    "no soma": ("1 3 0 0 0 2 -1;2 3 300 0 0 1 1;3 3 300 200 0 0.5 2;4 3 -200 0 0 1 1", 0, 0, 0),
}
