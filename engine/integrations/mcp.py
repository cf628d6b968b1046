"""The tools of `nsjudge mcp`. One server has one connection, and so one workspace."""

import asyncio
import base64
import contextlib
import inspect
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Annotated, Any, Literal

import anyio
import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent, ToolAnnotations
from pydantic import Field

from nsjudge.errors import Gone, NotFound, NsjudgeError, TooLarge
from nsjudge.records import Result, data
from nsjudge.records.workspaces import CallResult
from nsjudge.version import VERSION

# A model reads all that a tool returns, so these are far below the API's limits.
_KEEP_OUTPUT_KB = 16
_MOST_TEXT_CHARACTERS = 64 * 1024
_MOST_FILE_BYTES = 16 << 20
_MOST_IMAGES = 10
_MOST_LISTED = 1000
# How each begins. A model's API may refuse a whole conversation for one picture that is none.
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_TEXT_FORMS = ("text/markdown", "text/plain", "text/html")
_TOOLS = ("run_code", "run_command", "read_file", "write_file", "list_files", "judge")
_READS_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_INSTRUCTIONS = (
    "These tools share one private Linux workspace, which keeps its files, variables and background "
    "processes between calls. It has its own localhost, and no internet unless its operator allows some."
)

Seconds = Annotated[float, Field(gt=0, description="Wall-clock time, after which it is stopped")]
FilePath = Annotated[str, Field(description="Absolute, or relative to the working folder")]


def _text(text: str) -> TextContent:
    return TextContent(type="text", text=text)


def _image(media_type: str, encoded: str) -> ImageContent:
    return ImageContent(type="image", data=encoded, mime_type=media_type)


def _from_base64(text: str) -> bytes:
    """Left to itself, Python drops what is not base64, and all that follows the first padding."""
    return base64.b64decode("".join(text.split()), validate=True)


def _shown(result: CallResult) -> CallToolResult:
    """Says what a person at a terminal would see, and what changed."""
    streams = [(result.stdout, result.stdout_tail), (result.stderr, result.stderr_tail)]
    stdout, stderr = (f"{head}\n[cut]\n{tail}" if tail else head for head, tail in streams)
    displayed, images = [], []
    for forms in (shown.data for shown in result.displays if shown.data):
        if kind := next((kind for kind in _IMAGE_TYPES if kind in forms), None):
            images.append(_image(kind, forms[kind]))
        elif "text/plain" in forms:  # A value has none, since `value` has its text.
            displayed.append(next(forms[kind] for kind in _TEXT_FORMS if kind in forms))
    images += [_image(figure.media_type, figure.base64) for figure in result.figures]
    changed = ", ".join(file.path for file in result.changed_files[:20])
    display, most = "\n".join(displayed), _KEEP_OUTPUT_KB << 10
    texts = [
        stdout,
        stderr and f"stderr:\n{stderr}",
        display[:most],
        result.value,
        "[not all is shown]" * (result.truncated or len(display) > most),
        result.compile.output if result.compile else None,
        result.message and f"[{result.message}]",
        changed and f"[{len(result.changed_files)} files changed: {changed}]",
        f"[{len(images) - _MOST_IMAGES} more images are left out]" * (len(images) > _MOST_IMAGES),
    ]
    text = "\n".join(each.removesuffix("\n") for each in texts if each) or "[no output]"
    return CallToolResult(
        content=[_text(text), *images[:_MOST_IMAGES]], is_error=not result.verdict.is_pass
    )


class Tools:
    """`create` makes a workspace, of a server or of this process. `judge` judges a submission."""

    def __init__(
        self, create: Callable[[], Any], judge: Callable[[dict[str, Any]], Result]
    ) -> None:
        self._create, self._judge = create, judge
        self._workspace: Any = None

    @contextlib.contextmanager
    def _using(self) -> Iterator[Any]:
        try:
            self._workspace = self._workspace or self._create()
            yield self._workspace
        except NsjudgeError as error:
            if isinstance(error, Gone) or error.code == NotFound.default_code:
                self._workspace = None
                raise ToolError(f"{error.message}. The next call gets a new, empty one.") from None
            raise ToolError(error.message) from None

    def run_code(
        self,
        code: str,
        language: Literal["python", "javascript"] = "python",
        timeout_seconds: Seconds = 60,
    ) -> CallToolResult:
        """Runs code as a notebook cell: variables stay, and the last expression and figures are shown."""
        limits = {"timeout_seconds": timeout_seconds, "keep_output_kb": _KEEP_OUTPUT_KB}
        with self._using() as workspace:
            return _shown(workspace.run(code, language=language, **limits))

    def run_command(
        self,
        command: Annotated[
            str, Field(description="For Bash. End it with & to leave a server running")
        ],
        cwd: FilePath | None = None,
        stdin: str = "",
        timeout_seconds: Seconds = 60,
    ) -> CallToolResult:
        """Runs a shell command in the workspace, and returns its output."""
        limits = {"timeout_seconds": timeout_seconds, "keep_output_kb": _KEEP_OUTPUT_KB}
        with self._using() as workspace:
            return _shown(workspace.command(command, cwd=cwd, stdin=stdin, **limits))

    def read_file(
        self,
        path: FilePath,
        offset: Annotated[int, Field(ge=0, description="How many characters to skip")] = 0,
        encoding: Literal["text", "base64"] = "text",
    ) -> CallToolResult:
        """Reads a file: text in pieces of 65,536 characters, and a picture as an image."""
        with self._using() as workspace:
            try:
                content: bytes = workspace.files.read(path, most_bytes=_MOST_FILE_BYTES)
            except TooLarge:
                raise ToolError(
                    f"{path} is over {_MOST_FILE_BYTES >> 20} MB; read a part of it with a command"
                ) from None
        for kind, start in _IMAGE_TYPES.items():
            if encoding == "text" and re.match(start, content):
                return CallToolResult(content=[_image(kind, data.base64(content))])
        try:
            text = data.base64(content) if encoding == "base64" else content.decode()
        except UnicodeDecodeError:
            raise ToolError(f"{path} is not UTF-8 text; ask for it as base64") from None
        end = offset + _MOST_TEXT_CHARACTERS
        more = [_text(f"[{len(text) - end} more characters, from offset {end}]")] * (
            len(text) > end
        )
        return CallToolResult(content=[_text(text[offset:end]), *more])

    def write_file(
        self, path: FilePath, content: str, encoding: Literal["text", "base64"] = "text"
    ) -> str:
        """Writes a file, and makes the folders above it."""
        try:
            given = _from_base64(content) if encoding == "base64" else content.encode()
        except ValueError as error:
            raise ToolError(f"the content is not valid {encoding}: {error}") from None
        with self._using() as workspace:
            written = workspace.files.write(path, given)
        return f"Wrote {written.size_bytes} bytes to {written.path}"

    def list_files(self, path: FilePath = "") -> str:
        """Lists a folder, by default the working one."""
        with self._using() as workspace:
            files = workspace.files.list(path)
        lines = [
            f"{file.path}/" if file.type == "folder" else f"{file.path}\t{file.size_bytes} bytes"
            for file in files[:_MOST_LISTED]
        ]
        lines += [f"[{len(files) - _MOST_LISTED} more]"] * (len(files) > _MOST_LISTED)
        return "\n".join(lines) or "[empty]"

    def judge(
        self,
        language: Annotated[str, Field(description="Such as python, cpp, java, go or rust")],
        source: str,
        tests: Annotated[
            list[dict[str, Any]],
            Field(
                description='Each {"stdin", "expected"}, {"call", "args", "returns"} or {"code"}'
            ),
        ] = [],  # noqa: B006
        problem: Annotated[
            str | None, Field(description="A server's stored problem, in place of tests")
        ] = None,
        limits: Annotated[
            dict[str, float] | None, Field(description="Such as cpu_seconds and memory_mb")
        ] = None,
    ) -> str:
        """Compiles a program and runs it against tests, apart from the workspace. Returns the verdicts."""
        given = {
            "language": language,
            "source": source,
            "tests": tests,
            "problem": problem,
            "limits": limits,
        }
        try:
            result = self._judge({**given, "keep_output_kb": 2})
        except NsjudgeError as error:
            raise ToolError(error.message) from None
        failed = [test for test in result.tests if test.verdict != "accepted"]
        summary = {
            name: getattr(result, name) for name in ("verdict", "score", "max_score", "message")
        }
        compiler = (
            {"compiler": result.compile.output} if result.compile and result.compile.output else {}
        )
        warnings = {"warnings": result.warnings} if result.warnings else {}
        counts = {"accepted": len(result.tests) - len(failed), "tests": len(result.tests)}
        return msgspec.json.encode(
            {**summary, **compiler, **warnings, **counts, "first_others": failed[:5]}
        ).decode()

    def interrupt(self) -> None:
        """Stops the running call, if there is one."""
        if workspace := self._workspace:
            with contextlib.suppress(NsjudgeError):
                workspace.interrupt()

    def close(self) -> None:
        """Destroys the workspace."""
        if self._workspace:
            with contextlib.suppress(NsjudgeError):
                self._workspace.destroy()


class _Server(MCPServer[Any]):
    def __init__(self, tools: Tools) -> None:
        super().__init__(
            "nsjudge", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING"
        )
        self._own_tools = tools
        # A model may ask for several tools at once, and a workspace runs one call at a time.
        self._turn = asyncio.Lock()
        for name in _TOOLS:
            annotations = _READS_ONLY if name in ("read_file", "list_files", "judge") else None
            self.tool(annotations=annotations, structured_output=False)(getattr(tools, name))

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """The SDK would ignore an unknown argument, and let a cancelled call run to its end."""
        if name in _TOOLS:
            known = inspect.signature(getattr(self._own_tools, name)).parameters
            if unknown := next((each for each in arguments if each not in known), None):
                problem = f"{name} has no argument {unknown[:100]!r}; it takes {', '.join(known)}"
                raise ToolError(problem)
        if name == "judge":
            return await super().call_tool(name, arguments, context)
        async with self._turn:
            running = asyncio.ensure_future(super().call_tool(name, arguments, context))
            try:
                return await asyncio.shield(running)
            finally:
                with anyio.CancelScope(shield=True):
                    while not running.done():  # The call may be yet to begin.
                        await asyncio.to_thread(self._own_tools.interrupt)
                        await asyncio.wait([running], timeout=1)


def serve(tools: Tools) -> None:
    """Speaks MCP on standard input and output, until the client goes."""
    ended: Future[None] = Future()

    def run() -> None:
        try:
            ended.set_result(_Server(tools).run())
        except BaseException as error:
            ended.set_exception(error)

    # In this thread, the SDK would hold a signal's exit back until its next line of input.
    threading.Thread(target=run, name="mcp", daemon=True).start()
    try:
        ended.result()
    finally:
        tools.close()
