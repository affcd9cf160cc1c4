"""`python -m dpctl`: lists the platforms, or says how to build against this package."""

import argparse
import warnings
from pathlib import Path

import dpctl

_PACKAGE = Path(dpctl.get_include()).parent

# Each option's help and output.
_BUILD_OPTIONS = {
    "--includes": ("compiler flags for the headers", f"-I {dpctl.get_include()}"),
    "--include-dir": ("the folder of headers", dpctl.get_include()),
    "--cmakedir": ("the folder of dpctl-config.cmake", str(_PACKAGE / "resources" / "cmake")),
    "--library": (
        "linker flags for the library",
        f"-L {_PACKAGE} -Wl,-rpath,{_PACKAGE} -lDPCTLSyclInterface",
    ),
    "--library-dir": ("the library's folder", str(_PACKAGE)),
}
# Each option's short form, help and verbosity.
_LIST_OPTIONS = {
    "--full-list": ("-f", "list the platforms with their devices", 2),
    "--long-list": ("-l", "list the platforms in detail", 1),
    "--summary": ("-s", "list the platforms, one a line", 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dpctl")
    for option, (text, _) in _BUILD_OPTIONS.items():
        parser.add_argument(option, dest=option, action="store_true", help=f"print {text}")
    for option, (short, text, _) in _LIST_OPTIONS.items():
        parser.add_argument(short, option, dest=option, action="store_true", help=text)
    flags = vars(parser.parse_args())
    given = [option for option in (*_LIST_OPTIONS, *_BUILD_OPTIONS) if flags[option]]

    if not given:
        parser.print_help()
    elif given[0] in _LIST_OPTIONS:
        if ignored := given[1:]:
            verb = "is" if len(ignored) == 1 else "are"
            message = f"{given[0]} works alone, so {', '.join(ignored)} {verb} being ignored."
            warnings.warn(message, stacklevel=1)
        dpctl.lsplatform(_LIST_OPTIONS[given[0]][2])
    else:
        for option in given:
            print(_BUILD_OPTIONS[option][1])


if __name__ == "__main__":
    main()
