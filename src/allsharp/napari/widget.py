"""The dock widget: a layer, an axis, a button and a progress bar."""

from typing import Any

import napari
from magicgui import widgets
from qtpy.QtCore import QObject, Qt, Signal
from superqt.utils import create_worker

from allsharp.napari.layers import LayerData, fused


class _Relay(QObject):  # type: ignore[misc]
    """Carries progress from the working thread to the window's."""

    advanced = Signal(str, int, int)


class FocusStack(widgets.Container):  # type: ignore[misc]
    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, self._relay = viewer, _Relay()
        self._layer = widgets.ComboBox(name="layer", choices=self._stacks)
        self._axis = widgets.SpinBox(name="axis", min=0, max=0, tooltip="The axis of depth")
        self._button = widgets.PushButton(name="fuse", text="Fuse")
        self._bar = widgets.ProgressBar(name="progress", value=0)
        self._status = widgets.Label(name="status")
        self._status.native.setTextFormat(Qt.TextFormat.PlainText)
        super().__init__(widgets=[self._layer, self._axis, self._button, self._bar, self._status])
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self._layer.reset_choices)
        self._layer.changed.connect(self._offer_axes)
        self._button.clicked.connect(self._start)
        self._relay.advanced.connect(self._advance)
        self._offer_axes()

    def _stacks(self, _: object = None) -> list[tuple[str, Any]]:
        images = (one for one in self._viewer.layers if isinstance(one, napari.layers.Image))
        return [(layer.name, layer) for layer in images if layer.ndim > 2]

    def _offer_axes(self) -> None:
        if self._layer.value is not None:
            self._axis.max = self._layer.value.ndim - 3
            self._axis.value = self._axis.max

    def _start(self) -> None:
        if self._layer.value is None:
            self._status.value = "Open a z-stack first."
            return
        self._button.enabled = False
        self._fused_axis = self._axis.value - self._layer.value.ndim
        self._worker = create_worker(
            fused,
            self._layer.value,
            self._axis.value,
            self._tell,
            _connect={"returned": self._add, "errored": self._fail, "finished": self._finish},
        )

    def _tell(self, stage: str, done: int, total: int) -> None:
        self._relay.advanced.emit(stage, done, total)

    def _advance(self, stage: str, done: int, total: int) -> None:
        self._status.value, self._bar.max, self._bar.value = stage, total, done

    def _add(self, layers: list[LayerData]) -> None:
        for data, settings, _ in layers:
            self._viewer.add_image(data, **settings)
        # The results have one plane, which shows only at the start of the axis.
        self._viewer.dims.set_current_step(self._fused_axis, 0)
        self._status.value = "done"

    def _fail(self, error: Exception) -> None:
        self._status.value = str(error)

    def _finish(self) -> None:
        self._button.enabled = True
