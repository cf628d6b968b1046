"""What a call has drawn and displayed. This never loads matplotlib, pandas or IPython itself.

Objects give their forms by IPython's protocol, such as `_repr_html_`. IPython's own shell would
take many times as long to start as a whole workspace does.
"""

import binascii
import contextlib
import io
import json
import sys

MOST_OF_EACH = 100
TABLE = "application/vnd.dataframe+json"
CHART = "application/vnd.e2b.chart+json"
FORMS = {
    "html": "text/html", "markdown": "text/markdown", "latex": "text/latex", "svg": "image/svg+xml",
    "png": "image/png", "jpeg": "image/jpeg", "pdf": "application/pdf", "json": "application/json",
    "javascript": "application/javascript",
}  # fmt: skip
# Only the lasting interpreter has a reply to put them in.
reply = None


class Reply:
    def __init__(self, room_bytes, is_notebook):
        self.room_bytes, self.is_notebook, self.is_short = room_bytes, is_notebook, False
        self.figures, self.displays = [], []

    def add(self, items, item):
        size_bytes = len(json.dumps(item))
        if len(items) >= MOST_OF_EACH or size_bytes > self.room_bytes:
            self.is_short = True
        else:
            items.append(item)
            self.room_bytes -= size_bytes


def _base64(content):
    return binascii.b2a_base64(content, newline=False).decode()


def _draw(figure):
    if reply is None:
        return
    if len(reply.displays if reply.is_notebook else reply.figures) >= MOST_OF_EACH:
        reply.is_short = True
        return
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    if reply.is_notebook:
        _show(
            {"text/plain": repr(figure), "image/png": _base64(image.getvalue()), **_chart(figure)}
        )
    else:
        reply.add(reply.figures, _base64(image.getvalue()))


def _chart(figure):
    """A figure's data in E2B's form, where their library is installed and can read the figure."""
    with contextlib.suppress(Exception):
        from e2b_charts import chart_figure_to_dict

        return {CHART: _as_json(chart_figure_to_dict(figure), _plain)}
    return {}


def _plain(value):
    return value.tolist() if hasattr(value, "tolist") else str(value)


def draw_open_figures():
    """As in a notebook, they are then closed, so the next plot starts on a new one."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    try:
        for number in pyplot.get_fignums() if pyplot else ():
            _draw(pyplot.figure(number))
    finally:
        if pyplot:
            pyplot.close("all")


def _is_a(value, module, name):
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _as_json(form, default=None):
    """JSON has no NaN or infinity, so they become null, as they do in pandas and JavaScript."""
    text = json.dumps(form, default=default)
    if "NaN" in text or "Infinity" in text:
        return json.dumps(json.loads(text, parse_constant=lambda name: None))
    return text


def _as_text(kind, form):
    if isinstance(form, bytes):
        is_text = kind.startswith("text/") or kind.endswith(("xml", "json"))
        return form.decode() if is_text else _base64(form)
    text = form if isinstance(form, str) else _as_json(form)
    return text.encode(errors="replace").decode()


def _table(frame):
    """All of a DataFrame, where its HTML shows only the first and last rows."""
    if 2 * frame.size > reply.room_bytes:
        reply.is_short = True
        return None
    options = {
        "orient": "values",
        "date_format": "iso",
        "double_precision": 15,
        "default_handler": str,
    }
    columns = (
        f"{json.dumps(str(name))}:{values.to_json(**options)}" for name, values in frame.items()
    )
    return "{" + ",".join(columns) + "}"


@contextlib.contextmanager
def _left_out_on_failure(value, what):
    """A form that fails costs only itself, and is named. As in IPython, a method may decline."""
    try:
        yield
    except NotImplementedError:
        pass
    except Exception as error:
        with contextlib.suppress(Exception):
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            sys.stderr.write(f"nsjudge: {type(value).__name__}'s {what} was left out: {cause}\n")


def _ask(value, name, **options):
    """What one of IPython's methods returns, without its metadata. None if the value lacks it."""
    method = getattr(value, name, None) if hasattr(type(value), name) else None
    form = method(**options) if callable(method) else None
    return form[0] if isinstance(form, tuple) else form


def _forms(value):
    found = {}

    def add(kind, make):
        with _left_out_on_failure(value, kind):
            form = make()
            if form is not None:
                found[str(kind)] = _as_text(kind, form)

    if isinstance(value, type):
        return found
    for name, kind in FORMS.items():
        if not (name == "jpeg" and "image/png" in found):
            add(kind, lambda name=name: _ask(value, f"_repr_{name}_"))
    with _left_out_on_failure(value, "_repr_mimebundle_"):
        bundle = _ask(value, "_repr_mimebundle_", include=None, exclude=None)
        for kind, form in (bundle or {}).items():
            add(kind, lambda form=form: form)
    if _is_a(value, "pandas", "DataFrame"):
        add(TABLE, lambda: _table(value))
    return found


def _show(forms, is_value=False):
    if not is_value or forms.keys() - {"text/plain"}:
        reply.add(reply.displays, {"data": forms, "is_value": is_value})


def show_value(value, text, keep_bytes):
    """Shows the last expression, if it has more forms than its `text`."""
    if _is_a(value, "matplotlib.figure", "Figure"):
        pyplot = sys.modules.get("matplotlib.pyplot")
        if not any(pyplot.figure(n) is value for n in (pyplot.get_fignums() if pyplot else ())):
            _draw(value)
        return
    forms = _forms(value)
    if type(value) in (dict, list) and len(text) <= keep_bytes:
        with contextlib.suppress(Exception):
            forms["application/json"] = _as_text("", value)
    _show(forms, True)


def display(*values, raw=False, **_):
    """Puts values in the call's reply, in all the forms that they have."""
    for value in values:
        if reply is None:
            print(value)
        elif raw:
            _show({kind: _as_text(kind, form) for kind, form in value.items()})
        elif _is_a(value, "matplotlib.figure", "Figure"):
            _draw(value)
        else:
            _show({"text/plain": _as_text("", repr(value)), **_forms(value)})


def _adopt_display(module):
    module.display = display


def _adopt_show(module):
    module.Image.show = lambda image, title=None: display(image)


class Adopter:
    """An import hook. These modules would print an object's name, or look for a window to open."""

    CHANGES = (("IPython.core.display_functions", _adopt_display), ("PIL.Image", _adopt_show))

    def find_spec(self, name, path, target=None):
        change = dict(self.CHANGES).get(name)
        if change is None:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and type(spec.loader).__name__ == "SourceFileLoader":
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), change(module))
        return spec
