"""Makes a wheel portable, by adding the libraries of the conda environment that built it, and their licences."""

import argparse
import importlib.metadata
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FROM_NVIDIA = ("libcudart.so.13", "libcufft.so.12")
"""These stay outside. NVIDIA's wheels put them into the next folder, as seen from an engine."""
NVIDIA_FOLDER = "$ORIGIN/../../../nvidia/cu13/lib"
COMPILED_IN = ("cli11", "cppzmq", "fmt", "libstdcxx", "nlohmann_json", "tomlplusplus")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def set_search_paths(root: Path) -> None:
    """Leaves no folder of the building machine in a binary, and lets the CUDA engines find NVIDIA's libraries."""
    for binary in (*root.rglob("*.so"), root / "thresher" / "bin" / "thresher"):
        folders = [each for each in run("patchelf", "--print-rpath", binary).split(":") if each.startswith("$ORIGIN")]
        folders += [NVIDIA_FOLDER] if binary.name.startswith("cuda-") else []
        run("patchelf", "--remove-rpath", binary)
        if folders:
            run("patchelf", "--force-rpath", "--set-rpath", ":".join(folders), binary)


def bundled_packages(root: Path, environment: Path) -> list[dict[str, Any]]:
    """Returns conda's records of the packages whose code the wheel holds."""
    packages = [json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json"))]
    owners = {file: package["name"] for package in packages for file in package["files"]}
    # auditwheel has put a hash into each library's name.
    libraries = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in (root / "thresher.libs").iterdir()]
    names = {owners[f"lib/{library}"] for library in libraries} | set(COMPILED_IN)
    return [package for package in packages if package["name"] in names]


def add_licences(root: Path, environment: Path) -> None:
    (folder,) = root.glob("*.dist-info/licenses")
    nanobind = importlib.metadata.distribution("nanobind").read_text("licenses/LICENSE")
    (folder / "LICENSE.nanobind").write_text(nanobind or "")
    lines = []
    for package in bundled_packages(root, environment):
        source = Path(package["extracted_package_dir"])
        texts = [*source.glob("info/licenses"), *source.glob("share/licenses")]
        if not texts:
            raise SystemExit(f"{source} has no text of its licence")
        shutil.copytree(texts[0], folder / package["name"])
        # The C++ runtime inside is the compiler's own. This package of a later one only gives the licence.
        version = "of GCC" if package["name"] == "libstdcxx" else package["version"]
        lines.append(f"{package['name']} {version}: {package['license']}\n")
    (folder / "conda-forge.txt").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("wheel", "environment", "destination"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        excluded = [f"--exclude={library}" for library in FROM_NVIDIA]
        run(
            "auditwheel",
            "repair",
            "--plat=manylinux_2_28_x86_64",
            "--only-plat",
            *excluded,
            "-w",
            work,
            arguments.wheel,
        )
        run("wheel", "unpack", "--dest", work / "open", *work.glob("*.whl"))
        (root,) = (work / "open").iterdir()
        set_search_paths(root)
        add_licences(root, arguments.environment)
        arguments.destination.mkdir(exist_ok=True)
        print(run("wheel", "pack", "--dest-dir", arguments.destination, root))


if __name__ == "__main__":
    main()
