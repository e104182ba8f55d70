"""`python -m gpu2cpu_magic` is the `gpu2cpu` command."""

import sys

from .cli import main

sys.exit(main())
