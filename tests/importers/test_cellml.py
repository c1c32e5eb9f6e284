"""nb.from_cellml, against closed forms and Myokit's own evaluation."""

import neurobatch as nb
import numpy as np
import pytest
from simulate import simulate

myokit = pytest.importorskip("myokit")

PACED = """[[model]]
cell.V = 0

[engine]
time = 0 in [ms] bind time
pace = 0 bind pace

[cell]
gain = 3
dot(V) = gain * engine.pace

[[protocol]]
# level start length period multiplier
1 10 2 100 3
-2 500 1 0 0
"""

# The pool counts in volts and seconds, and the clock and the gauge in millivolts and milliseconds.
MIXED = """<model name="mixed" xmlns="http://www.cellml.org/cellml/1.0#" xmlns:cellml="http://www.cellml.org/cellml/1.0#">
<units name="ms"><unit units="second" prefix="milli"/></units>
<units name="mV"><unit units="volt" prefix="milli"/></units>
<component name="clock"><variable name="t" units="ms" public_interface="out"/></component>
<component name="pool">
  <variable name="t" units="second" public_interface="in"/>
  <variable name="v" units="volt" initial_value="0.06" public_interface="out"/>
  <variable name="tau" units="second" initial_value="0.5"/>
  <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><eq/>
    <apply><diff/><bvar><ci>t</ci></bvar><ci>v</ci></apply>
    <apply><divide/><apply><minus/><ci>v</ci></apply><ci>tau</ci></apply></apply></math>
</component>
<component name="gauge">
  <variable name="v" units="mV" public_interface="in"/><variable name="shown" units="mV"/>
  <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><eq/><ci>shown</ci><ci>v</ci></apply></math>
</component>
<connection><map_components component_1="clock" component_2="pool"/><map_variables variable_1="t" variable_2="t"/>
</connection>
<connection><map_components component_1="pool" component_2="gauge"/><map_variables variable_1="v" variable_2="v"/>
</connection>
</model>"""


def test_a_protocol_paces_the_cell(tmp_path):
    (tmp_path / "paced.mmt").write_text(PACED)
    v = simulate(nb.from_cellml(tmp_path / "paced.mmt") | {"dt": 0.1})["cell_V"].ravel()
    np.testing.assert_allclose(v[[100, 110, 1000, 2000, 3000, 5000, 9000]], [0, 3, 6, 12, 18, 18, 12], atol=1e-9)


def test_components_with_other_units_are_converted(tmp_path):
    (tmp_path / "mixed.cellml").write_text(MIXED)
    config = nb.from_cellml(tmp_path / "mixed.cellml", record=["gauge.shown"])
    shown = simulate(config | {"dt": 1})["gauge_shown"].ravel()
    np.testing.assert_allclose(shown, 60 * np.exp(-np.arange(1000) / 500))


def test_units_that_cannot_be_converted_are_refused(tmp_path):
    (tmp_path / "bad.cellml").write_text(MIXED.replace('name="v" units="mV"', 'name="v" units="ms"'))
    with pytest.raises(nb.InvalidError, match="bad.cellml: .*unit"):
        nb.from_cellml(tmp_path / "bad.cellml")


def test_operators_keep_myokits_meaning():
    terms = ["-x^2", "2^x^2", "x - (1 - x)", "-7 // x", "-7 % x", "log(x, 3)", "1 / x * 2", "1 / (x * 2)"]
    terms += ["if(x > 1 or x > 2 and x > 3, 1, 2)", "piecewise(x < 1, 1, not (x > 2), 2, 3)", "dot(x) * ceil(x)"]
    lines = "".join(f"y{k} = {term}\n" for k, term in enumerate(terms))
    model = myokit.parse_model(f"[[model]]\nc.x = 1.5\n[c]\ntime = 0 bind time\ndot(x) = 1 - x\n{lines}")
    names = [f"c.y{k}" for k in range(len(terms))]
    results = simulate(nb.from_cellml(model, record=names) | {"duration": 0.005})
    values = [results[name.replace(".", "_")].item() for name in names]
    assert values == pytest.approx([model.get(name).eval() for name in names], rel=1e-14)
