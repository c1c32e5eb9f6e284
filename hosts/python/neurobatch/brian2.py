"""Importing this lets `brian2.set_device("neurobatch")` run a Brian2 script on the plugin.

Brian2 keeps all variables in NumPy's arrays and makes the synapses, as in its runtime mode. Each `run` converts the
network as it stands, steps it, and writes the states, the monitors and the spikes in flight back.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from brian2 import Group, check_units, second
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.namespace import get_local_namespace
from brian2.core.network import TextReport
from brian2.devices.device import RuntimeDevice, all_devices

from ._brian2_network import Conversion, prepare
from ._brian2_run import simulate


def _reporter(report: Any) -> Callable[..., None]:
    if report in ("text", "stdout", "stderr"):
        return TextReport(sys.stderr if report == "stderr" else sys.stdout)  # type: ignore[no-any-return]
    if isinstance(report, str):
        raise NotImplementedError("neurobatch cannot reproduce a report in C++; give 'text' or a function")
    return report or (lambda *_: None)


class NeurobatchDevice(RuntimeDevice):
    """`set_device("neurobatch", options={"device": "cpu"})` passes options on to the plugin."""

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: str = "codegen.target") -> Any:
        """For setting variables and making synapses, where NumPy has nothing to compile."""
        return codeobj_class or NumpyCodeObject

    def build(self, *arguments: Any, **keywords: Any) -> None:
        """Each run is over by the time that it returns."""

    def run(self, *arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError("neurobatch cannot reproduce device.run; use store and restore, or from_brian2")

    def insert_code(self, slot: str, code: str) -> None:
        raise NotImplementedError("neurobatch cannot reproduce insert_code")

    @check_units(duration=second, report_period=second)
    def network_run(
        self,
        network: Any,
        duration: Any,
        report: Any = None,
        report_period: Any = 10 * second,
        namespace: Any = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        if duration < 0:
            raise ValueError(f"run needs a duration of 0 or more, not {duration}")
        if profile or (profile is None and self.build_options.get("profile")):
            raise NotImplementedError("neurobatch cannot reproduce profiling, as all objects run in one kernel")
        names = get_local_namespace(level=level + 3) if namespace is None else namespace
        runners, start, began = prepare(network, duration, names), network.t, time.time()
        tell, told = _reporter(report), began

        def progress(share: float) -> None:
            nonlocal told
            if share in (0, 1) or time.time() - told > float(report_period):
                tell(((told := time.time()) - began) * second if share else 0 * second, share, start, duration)

        conversion = Conversion(network, runners, names, is_resumable=True) if runners else None
        progress(0.0)
        if conversion:
            seed = int(np.random.randint(2**31)) if conversion.draft.has_draws else 0  # noqa: NPY002
            simulate(conversion, runners, seed, progress, self.build_options.get("options", {}))
        progress(1.0)
        self._finish(network, start + duration, time.time() - began)

    def _finish(self, network: Any, end: Any, seconds: float) -> None:
        self._last_run_time, self._last_run_completed_fraction = seconds, 1.0
        network.t_, network._profiling_info = float(end), None
        for clock in network._clocks:
            clock.set_interval(end, end)
        for obj in network.sorted_objects:
            if isinstance(obj, Group):
                obj._check_for_invalid_states()
        network.after_run()


all_devices["neurobatch"] = NeurobatchDevice()
