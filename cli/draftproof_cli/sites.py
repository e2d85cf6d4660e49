"""`draftproof site`."""

import argparse
import sys

from draftproof.errors import InputError
from draftproof_cli.store_options import add_action, open_table, print_rows


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="draftproof site", description="Create and list sites.")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = add_action(actions, "create", "Create a site", site=False)
    create.add_argument("name", nargs="?", metavar="SITE", help="the id that Studio sends as X-Lumi-Site")
    create.add_argument("--site", help="the same, as the other commands take it")
    create.set_defaults(run=_create)
    listing = add_action(actions, "list", "List the sites", site=False)
    listing.add_argument("--json", action="store_true")
    listing.set_defaults(run=_list)
    options = parser.parse_args(argv)
    options.run(options)
    return 0


def _create(options: argparse.Namespace) -> None:
    from draftproof.access.sites import ensure_site
    from draftproof.clock import utc_now
    from draftproof.storage.site_store import SiteStore

    if not (name := options.name or options.site):
        raise InputError("Name the site to create.")
    site = ensure_site(SiteStore(open_table(options, create=True), name, utc_now))
    print(f"Site {site.id} is ready. `draftproof member grant` gives it an admin.", file=sys.stderr)


def _list(options: argparse.Namespace) -> None:
    from draftproof.access.sites import SITE, site_ids
    from draftproof.clock import utc_now
    from draftproof.storage.site_store import SiteStore

    table = open_table(options)
    sites = (SiteStore(table, name, utc_now).get(SITE) for name in site_ids(table))
    rows = [site.model_dump(include={"id", "created_at", "simulated"}) for site in sites if site]
    print_rows(rows, as_json=options.json)
