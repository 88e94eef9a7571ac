import sys

from bizsem.app.cli import main

sys.exit(main())
