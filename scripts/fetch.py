#!/usr/bin/env python3
"""Downloads public benchmark sets by name, each into a folder that `tgpipe import` reads.

    scripts/fetch.py                      lists the names
    scripts/fetch.py tgl-wiki tgbl-wiki   makes data/tgl-wiki and data/tgbl-wiki

A set that is there is left alone, and a broken download goes on where it stopped. The sets have terms of
their own, and papers to cite.
"""

import argparse
import difflib
import http.client
import shlex
import shutil
import sys
import urllib.request
import zipfile
import zlib
from pathlib import Path, PurePosixPath

TGL = "https://s3.us-west-2.amazonaws.com/dgl-data/dataset/tgl"
DYGLIB = "https://zenodo.org/records/7213796/files"
TGB = "https://object-arbutus.alliancecan.ca/swift/v1/14c95234f6cd4a21a47deafe20cce2a7/tgb"
SNAP = "https://snap.stanford.edu"

TGL_SIBLINGS = {
    "WIKI": ["edge_features.pt", "labels.csv"],
    "REDDIT": ["edge_features.pt", "labels.csv"],
    "MOOC": [],
    "LASTFM": [],
    "GDELT": ["edge_features.pt", "node_features.pt", "labels.csv"],
    "MAG": ["node_features.pt", "labels.csv"],
}
DYGLIB_NAMES = "wikipedia mooc lastfm enron SocialEvo uci Flights CanParl USLegis UNtrade UNvote Contacts"
TGB_VERSIONS = {"wiki": "-v2", "review": "-v2", "coin": "-v2", "comment": "", "flight": "-v2"}
SNAP_FILES = ["CollegeMsg.txt.gz", "soc-sign-bitcoinotc.csv.gz", "sx-mathoverflow.txt.gz"]

SETS = {
    **{
        f"tgl-{name.lower()}": [f"{TGL}/{name}/{file}" for file in ["edges.csv", *more]]
        for name, more in TGL_SIBLINGS.items()
    },
    **{f"dyglib-{name.lower()}": [f"{DYGLIB}/{name}.zip"] for name in DYGLIB_NAMES.split()},
    **{f"tgbl-{name}": [f"{TGB}/tgbl-{name}{version}.zip"] for name, version in TGB_VERSIONS.items()},
    **{f"jodie-{name}": [f"{SNAP}/jodie/{name}.csv"] for name in ["wikipedia", "reddit", "mooc", "lastfm"]},
    **{f"snap-{file.split('.')[0].lower()}": [f"{SNAP}/data/{file}"] for file in SNAP_FILES},
}


def download(url: str, path: Path) -> None:
    partial = path.with_name(path.name + ".partial")
    held = partial.stat().st_size if partial.exists() else 0
    # The last byte is asked for again, so that the range is valid even if nothing is lacking.
    request = urllib.request.Request(url, headers={"Range": f"bytes={held - 1}-"} if held else {})
    with urllib.request.urlopen(request, timeout=60) as response, partial.open("ab") as file:
        start = held - 1 if response.status == http.client.PARTIAL_CONTENT else 0
        file.truncate(start)
        shutil.copyfileobj(response, file)
        promised = response.headers["Content-Length"]
    if promised and partial.stat().st_size != start + int(promised):
        raise OSError("the download was cut short; run the command again to go on")
    partial.rename(path)


def unpack(path: Path) -> None:
    """Members land beside the archive, whatever folders their names have."""
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = PurePosixPath(member.filename).name
                if not member.is_dir() and not name.startswith(".") and name != path.name:
                    with archive.open(member) as source, path.with_name(name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error) as error:
        path.unlink()
        raise OSError(f"the archive is damaged ({error})") from error
    path.unlink()


def fetch(name: str, parent: Path, mirror: str | None) -> Path:
    """Returns what to import. The folder has its name only once it is whole."""
    folder, draft = parent / name, parent / f"{name}.partial"
    files = [url.rsplit("/", 1)[1] for url in SETS[name]]
    if not folder.exists():
        for file, origin in zip(files, SETS[name], strict=True):
            url = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else origin
            print(f"fetching {url}", file=sys.stderr)
            try:
                draft.mkdir(parents=True, exist_ok=True)
                if not (draft / file).exists():
                    download(url, draft / file)
                if file.endswith(".zip"):
                    unpack(draft / file)
            except (OSError, ValueError, http.client.HTTPException) as error:
                sys.exit(f"cannot fetch {url}: {error}")
        draft.rename(folder)
    return folder / files[0] if name.startswith(("jodie-", "snap-")) else folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", type=str.lower, metavar="NAME")
    parser.add_argument("-o", "--output", type=Path, default=Path("data"), help="the folder of the sets")
    parser.add_argument("--mirror", metavar="URL", help="fetch URL/NAME/FILE instead")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in SETS:
            near = difflib.get_close_matches(name, SETS, cutoff=0.4)
            parser.error(f"there is no set '{name}'; choose among {', '.join(near or SETS)}")
    if not arguments.names:
        print(*SETS, sep="\n")
    for name in arguments.names:
        source = fetch(name, arguments.output, arguments.mirror)
        print(shlex.join(["tgpipe", "import", str(source), "-o", f"{arguments.output / name}.h5"]))


if __name__ == "__main__":
    main()
