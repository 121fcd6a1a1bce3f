"""manifest.py IMAGE.img [URL]: prints the list from which Raspberry Pi Imager offers IMAGE.img.xz, with its settings.

URL is the folder that it will be downloaded from. Without one, the list points at the file where it is.
"""

import hashlib
import json
import sys
from datetime import date
from pathlib import Path
from urllib.parse import quote

BOARDS = {"pi5-64bit": "Raspberry Pi 5", "pi4-64bit": "Raspberry Pi 4", "pi3-64bit": "Raspberry Pi 3"}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest(image: Path, folder_url: str = "") -> dict[str, object]:
    download = image.with_name(f"{image.name}.xz")
    entry = {
        "name": "tetraloc",
        "description": "Finds where people speak in a room, and publishes it over MQTT",
        "icon": "",
        "url": f"{folder_url.rstrip('/')}/{quote(download.name)}" if folder_url else download.resolve().as_uri(),
        "release_date": date.fromtimestamp(image.stat().st_mtime).isoformat(),
        "extract_size": image.stat().st_size,
        "extract_sha256": sha256(image),
        "image_download_size": download.stat().st_size,
        "image_download_sha256": sha256(download),
        "devices": list(BOARDS),
        "init_format": "cloudinit",
    }
    devices = [
        {"name": name, "description": "", "tags": [tag], "matching_type": "exclusive"} for tag, name in BOARDS.items()
    ]
    return {"imager": {"devices": devices}, "os_list": [entry]}


if __name__ == "__main__":
    print(json.dumps(manifest(Path(sys.argv[1]), *sys.argv[2:]), indent=2))
