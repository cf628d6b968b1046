"""nsjudge images"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from nsjudge.cli import options
from nsjudge.cli.output import note, print_json, print_table
from nsjudge.images import Image, Images
from nsjudge.images.adding import Changes, Librarian
from nsjudge.images.layouts import parse_variables
from nsjudge.settings import load_settings

F = TypeVar("F", bound=Callable[..., Any])


def _common(command: F) -> F:
    return options.config(options.data_dir(options.blob_url(options.as_json(command))))


def _librarian(config: Path | None, **flags: Any) -> Librarian:
    return Librarian(load_settings(config, **flags), show_progress=True)


def _print(found: Sequence[Image], as_json: bool) -> None:
    if as_json:
        print_json({"images": found})
        return
    rows = [
        [image.name, image.digest[:19], str(len(image.layers)), str(image.unpacked_bytes >> 20)]
        for image in found
    ]
    print_table(["Image", "Digest", "Layers", "MB"], rows, right=[2, 3])


def _print_added(added: Sequence[Image], as_json: bool) -> None:
    for image in added:
        for asked in image.ignored:
            note(f"warning: {image.name} has {asked}, which a jail ignores")
    _print(added, as_json)


@click.group()
def images() -> None:
    """Adds, lists and removes container images. Changes hold at once, also on a running server."""


@images.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--name", help="What requests call it.  [default: the image's own name]")
@click.option("--base", metavar="IMAGE", help="Put the source's files on top of this image.")
@click.option("--env", metavar="NAME=VALUE", multiple=True, help="Set a variable of the image.")
@click.option("--workdir", metavar="DIR", help="Set the image's working folder.")
@click.option("--insecure", is_flag=True, help="Allow a registry without TLS, or with a bad one.")
@_common
def add(
    sources: tuple[str, ...],
    name: str | None,
    base: str | None,
    env: tuple[str, ...],
    workdir: str | None,
    insecure: bool,
    as_json: bool,
    **where: Any,
) -> None:
    """Adds images, and pins each by its digest.

    A SOURCE is an image in a registry (gcc:15), an OCI layout, what `docker save` wrote, or the
    folder or tar of a root file system.
    """
    if name and len(sources) > 1:
        raise click.UsageError("--name goes with one source")
    librarian = _librarian(**where)
    changes = Changes(base=base, variables=parse_variables(list(env)), folder=workdir)
    added = []
    for source in sources:
        if len(sources) > 1:
            note(f"Adding {source}")
        added += librarian.add(source, name, changes, insecure=insecure)
    _print_added(added, as_json)


@images.command(context_settings={"ignore_unknown_options": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("buildah_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--name", required=True, help="What requests call it.")
@_common
def build(
    folder: Path, buildah_options: tuple[str, ...], name: str, as_json: bool, **where: Any
) -> None:
    """Builds the Dockerfile in FOLDER with buildah, and adds the image.

    Other options, such as --file or --build-arg, go to `buildah build`. The Dockerfile's commands
    run under buildah, with the network, and not in a jail.
    """
    _print_added([_librarian(**where).build(folder, name, buildah_options)], as_json)


@images.command("list")
@_common
def list_images(as_json: bool, config: Path | None, **flags: Any) -> None:
    """Lists the images."""
    catalog = Images(load_settings(config, **flags)).catalog
    if (found := catalog.images()) or as_json:
        _print(found, as_json)
    else:
        note(f"There are no images in {catalog.url}.")


@images.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@_common
def remove(names: tuple[str, ...], as_json: bool, **where: Any) -> None:
    """Removes images, and the layers that no other image has."""
    librarian = _librarian(**where)
    _print([librarian.remove(name) for name in names], as_json)
