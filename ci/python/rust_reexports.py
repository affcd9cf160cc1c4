"""Lets cargo-semver-checks cover what dpctl-rs re-exports, which it does not follow by itself.

    rust_reexports.py RELEASED TODAY

Each folder holds rustdoc's dpctl.json and dpctl_core.json. This fails if a re-export of the release
is gone or now names something else. It then cuts the release's dpctl_core.json down to the items
that dpctl-rs re-exported, since the rest of core is free to change.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def reexports(crate: Json, module: int, prefix: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each public path that leads to another crate, with that crate's name and the item's."""
    for child in crate["index"][str(module)]["inner"]["module"]["items"]:
        item = crate["index"][str(child)]
        if item["visibility"] != "public":
            continue
        if "module" in item["inner"]:
            yield from reexports(crate, child, f"{prefix}::{item['name']}")
        elif (use := item["inner"].get("use")) and str(use["id"]) not in crate["index"]:
            origin = crate["paths"][str(use["id"])]["path"]
            yield f"{prefix}::{use['name']}", (origin[0], origin[-1])


def reexports_in(folder: Path) -> dict[str, tuple[str, str]]:
    crate = json.loads((folder / "dpctl.json").read_text())
    return dict(reexports(crate, crate["root"], "dpctl"))


def keep_only(names: set[str], file: Path) -> None:
    core = json.loads(file.read_text())
    root = core["index"][str(core["root"])]["inner"]["module"]
    items = [core["index"][str(child)] for child in root["items"]]
    uses = {item["inner"]["use"]["name"]: item["id"] for item in items if "use" in item["inner"]}
    root["items"] = [uses[name] for name in sorted(names)]
    file.write_text(json.dumps(core))


def main(released: Path, today: Path) -> None:
    before, after = reexports_in(released), reexports_in(today)
    if lost := sorted(path for path, origin in before.items() if after.get(path) != origin):
        sys.exit(f"this breaks released Rust programs; no longer re-exported: {', '.join(lost)}")
    from_core = {name for crate, name in before.values() if crate == "dpctl_core"}
    if not from_core:
        sys.exit("no re-export of dpctl-core was found, so rustdoc's format must have changed")
    keep_only(from_core, released / "dpctl_core.json")
    print(f"All {len(before)} released re-exports are kept; {len(from_core)} are of dpctl-core.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
