"""A matplotlib backend that draws with Agg, and keeps what is shown for the call's reply."""

import nsjudge_displays
from matplotlib.backends.backend_agg import FigureCanvasAgg

FigureCanvas = FigureCanvasAgg


def show(*, block=None):
    nsjudge_displays.draw_open_figures()
