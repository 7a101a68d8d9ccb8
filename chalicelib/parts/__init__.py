"""What goes with an endpoint and loads no model. Each kind has its folder, with a `Part` and a `Driver`."""

from typing import Any

from chalicelib.parts.autoscaling.part import AUTOSCALING
from chalicelib.parts.monitors.part import MONITORS
from chalicelib.parts.part import Part

PARTS: tuple[Part[Any, Any], ...] = (AUTOSCALING, MONITORS)
"""In the order of a plan. Add a new one at the end: revision ids depend on the order."""
