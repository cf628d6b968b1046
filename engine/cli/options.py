"""Options that several commands share."""

from pathlib import Path

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
config = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="A YAML file of settings."
)
url = click.option("--url", help="Use this server, with the key in NSJUDGE_API_KEY.")
redis_url = click.option("--redis-url", help="Your own Redis, as redis://, rediss:// or unix://.")
data_dir = click.option("--data-dir", metavar="DIR", help="Where the server keeps its data.")
existing_path = click.Path(exists=True, path_type=Path)
