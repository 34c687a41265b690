import sys

from dilithium_lab.cli import main

sys.exit(main())
