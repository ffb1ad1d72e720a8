import sys

from almviz.cli.main import main

sys.exit(main())
