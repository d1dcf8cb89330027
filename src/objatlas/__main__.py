import sys

from objatlas.cli import main

sys.exit(main())
