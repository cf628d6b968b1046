"""nsjudge languages"""

from pathlib import Path
from typing import Any

import click

from nsjudge.cli import FAILED, options
from nsjudge.cli.local import open_judge
from nsjudge.cli.output import note, print_json, print_table
from nsjudge.judging import Judge
from nsjudge.records import LanguageInfo
from nsjudge.sandbox import Profile, seccomp
from nsjudge.settings import load_settings
from nsjudge.toolchains import Catalog, Choice, Unusable


@click.group(invoke_without_command=True)
@options.url
@options.config
@options.as_json
@click.pass_context
def languages(context: click.Context, url: str | None, config: Path | None, as_json: bool) -> None:
    """Lists, explains, tests and installs languages.

    A NAME is a language, or LANGUAGE+ENVIRONMENT for one with a set of libraries.
    """
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"config": config, "as_json": as_json}}
        return
    if url:
        from nsjudge.client import Client

        with Client(url) as client:
            found = client.languages()
    else:
        with open_judge(load_settings(config)) as judge:
            found = [judge.toolbox.describe(name) for name in judge.toolbox.catalog.names()]
    if as_json:
        print_json({"languages": found})
    else:
        print_table(
            ["Language", "Available", "Version", "Aliases", ""],
            list(map(_row, found)),
            verdicts=[1],
        )


def _row(language: LanguageInfo) -> list[str]:
    remark = language.reason or " ".join(f"+{name}" for name in language.environments)
    available = "yes" if language.available else "no"
    return [
        language.name,
        available,
        language.version or "",
        " ".join(language.aliases),
        remark[:100],
    ]


def choice_of(name: str, catalog: Catalog) -> Choice:
    """An alias may itself hold a plus, as c++ does."""
    language, _, environment = name.rpartition("+")
    if language.strip("+") and environment[:1].isalpha():
        return catalog.find(language, environment)
    return catalog.find(name)


@languages.command()
@click.argument("name")
@options.config
@options.as_json
def show(name: str, config: Path | None, as_json: bool) -> None:
    """Prints a language's commands, nsjail configs and seccomp policies."""
    with open_judge(load_settings(config)) as judge:
        choice = choice_of(name, judge.toolbox.catalog)
        toolchain = judge.toolbox.get(choice)
        definition = toolchain.definition
        steps = {"run": _step(judge, [definition.run.command], toolchain.run_profile)}
        if definition.compile:
            steps = {
                "compile": _step(judge, definition.compile.commands, toolchain.compile_profile)
            } | steps
    if as_json:
        print_json({"name": str(choice), "version": toolchain.version, **steps})
        return
    click.echo(f"# {choice}: {definition.title} {toolchain.version}")
    for title, step in steps.items():
        click.echo(f"\n## {title}: commands\n" + "\n".join(" ".join(c) for c in step["commands"]))
        click.echo(f"\n## {title}: nsjail config\n{step['nsjail_config']}")
        click.echo(f"## {title}: seccomp policy of each run; any other call is refused")
        for action, names in step["seccomp"].items():
            click.echo(click.wrap_text(f"{action}: {' '.join(names)}", 100, subsequent_indent="  "))


def _step(judge: Judge, commands: list[list[str]], profile: Profile) -> dict[str, Any]:
    template = judge.sandbox.template(profile)
    by_action: dict[str, list[str]] = {}
    for call, action in sorted(seccomp.policy(dict(template.filters.additions)).items()):
        label = (
            action if isinstance(action, str) else f"by their arguments (see {seccomp.POLICY_FILE})"
        )
        by_action.setdefault(label, []).append(call)
    text, staged = template.render(
        "PROGRAM_FOLDER", judge.settings.first_jail_uid, judge.settings.first_jail_uid
    )
    text += "".join(f"# /sys/fs/{number} is {path}\n" for number, path in enumerate(staged))
    return {"commands": commands, "nsjail_config": text, "seccomp": by_action}


@languages.command()
@click.argument("names", nargs=-1)
@options.config
@options.as_json
def test(names: tuple[str, ...], config: Path | None, as_json: bool) -> int:
    """Runs self-tests in the real jail: of NAMES, or of every language that is installed."""
    with open_judge(load_settings(config)) as judge:
        catalog = judge.toolbox.catalog
        choices = [choice_of(name, catalog) for name in names] or list(map(Choice, catalog.names()))
        return _report_tests(judge, choices, as_json, named=bool(names))


def _report_tests(judge: Judge, choices: list[Choice], as_json: bool, *, named: bool) -> int:
    rows: list[dict[str, Any]] = []
    for choice in choices:
        row: dict[str, Any] = {"name": str(choice), "ok": True, "version": None, "reason": None}
        try:
            row["version"] = judge.toolbox.get(choice, retest=True).version
        except Unusable as error:
            if not named and error.code == "language_not_installed":
                continue
            row |= {"ok": False, "reason": error.fields["language"][0]}
        rows.append(row)
    if as_json:
        print_json({"languages": rows})
    else:
        table = [
            [row["name"], "ok" if row["ok"] else "failed", row["version"] or ""] for row in rows
        ]
        print_table(["Language", "Self-test", "Version"], table, verdicts=[1])
        for row in rows:
            if row["reason"]:
                note(f"\n{row['name']}: {row['reason']}")
    return 0 if all(row["ok"] for row in rows) else FAILED


@languages.command()
@click.argument("names", nargs=-1, required=True)
@options.config
@options.as_json
def install(names: tuple[str, ...], config: Path | None, as_json: bool) -> int:
    """Installs sets of libraries, such as python+numpy, and tests them."""
    from nsjudge.toolchains.discovery import Discovery
    from nsjudge.toolchains.libraries import install_libraries

    with open_judge(load_settings(config)) as judge:
        catalog = judge.toolbox.catalog
        choices = [choice_of(name, catalog) for name in names]
        for choice in choices:
            definition = catalog.definition(choice)
            found = Discovery(choice, definition, judge.settings)
            if found.libraries_folder and not found.libraries_folder.is_dir():
                packages = [name for listed in definition.packages.values() for name in listed]
                note(f"Installing {choice}: {' '.join(packages)}")
                install_libraries(definition, found)
        return _report_tests(judge, choices, as_json, named=True)
