"""A PEP 517 back end that needs nothing installed. It packs the modules under src."""

import tomllib
import zipfile
from pathlib import Path


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    stem = f"{project['name'].replace('-', '_')}-{project['version']}"
    requires = "".join(f"Requires-Dist: {r}\n" for r in project.get("dependencies", []))
    scripts = "".join(f"{name} = {target}\n" for name, target in project.get("scripts", {}).items())
    info = {
        "METADATA": Path("PKG-INFO").read_text() + requires,
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\n" + scripts,
        "RECORD": "",
    }
    name = f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for module in Path("src").rglob("*.py"):
            wheel.writestr(str(module.relative_to("src")), module.read_text())
        for file, text in info.items():
            wheel.writestr(f"{stem}.dist-info/{file}", text)
    return name
