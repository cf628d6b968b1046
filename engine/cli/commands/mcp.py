"""nsjudge mcp"""

import contextlib
import importlib.util
from pathlib import Path
from typing import Any

import click

from nsjudge.cli import options
from nsjudge.errors import InvalidInput
from nsjudge.settings import load_settings


@click.command()
@options.url
@click.option("--environment", help="The workspace's set of libraries, such as analysis.")
@click.option("--image", help="An added image, as the workspace's root.")
@click.option("--memory-mb", type=click.IntRange(16), help="[default: workspace_memory_mb]")
@click.option("--disk-mb", type=click.IntRange(1), help="[default: workspace_disk_mb]")
@options.config
def mcp(url: str | None, config: Path | None, **fields: Any) -> None:
    """Gives an MCP client a workspace and a judge, on standard input and output.

    Without --url it needs no server.
    """
    if importlib.util.find_spec("mcp") is None:
        raise InvalidInput("this needs nsjudge's mcp extra: install it with `pip install '.[mcp]'`")
    from nsjudge import logs
    from nsjudge.integrations.mcp import Tools, serve

    settings = load_settings(config)
    logs.configure(settings.log_level, "mcp")
    with contextlib.ExitStack() as stack:
        if url:
            from nsjudge.client import Client, Workspace
            from nsjudge.integrations.leases import Lease

            client = stack.enter_context(Client(url))

            def create() -> Workspace:
                workspace = client.workspace(**fields)
                stack.callback(Lease(url, workspace.id).end)
                return workspace

            serve(Tools(create, client.judge))
            return
        from nsjudge.local import judge_on
        from nsjudge.local_workspaces import LocalWorkspaces

        local = stack.enter_context(LocalWorkspaces(settings))
        serve(Tools(lambda: local.workspace(**fields), lambda given: judge_on(local.judge, given)))
