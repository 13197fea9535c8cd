"""Prints the first C++ program of a Markdown file."""

import pathlib
import re
import sys

print(re.search(r"```cpp\n(.*?)```", pathlib.Path(sys.argv[1]).read_text(), re.S)[1], end="")
