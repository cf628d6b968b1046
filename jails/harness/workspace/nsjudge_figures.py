"""The matplotlib figures that a call has drawn. This never loads matplotlib itself."""

import binascii
import io
import sys

MOST_FIGURES = 100
# Only the lasting interpreter has a reply to put them in.
drawn = None


def collect():
    global drawn
    drawn = []


def _draw(figure):
    if drawn is None:
        return
    if len(drawn) >= MOST_FIGURES:
        drawn[MOST_FIGURES:] = [None]
        return
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    drawn.append(binascii.b2a_base64(image.getvalue(), newline=False).decode())


def draw_open_figures():
    """As in a notebook, they are then closed, so the next plot starts on a new one."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    try:
        for number in pyplot.get_fignums() if pyplot else ():
            _draw(pyplot.figure(number))
    finally:
        if pyplot:
            pyplot.close("all")


def draw_if_figure(value):
    figures, pyplot = sys.modules.get("matplotlib.figure"), sys.modules.get("matplotlib.pyplot")
    if figures and isinstance(value, figures.Figure):
        numbers = pyplot.get_fignums() if pyplot else ()
        if not any(pyplot.figure(number) is value for number in numbers):
            _draw(value)


def take(room_bytes):
    """The figures that fit, and whether any was left out."""
    kept = []
    for figure in drawn:
        if figure is not None and len(figure) <= room_bytes:
            kept.append(figure)
            room_bytes -= len(figure)
    is_short = len(kept) < len(drawn)
    drawn.clear()
    return kept, is_short
