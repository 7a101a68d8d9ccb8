import sys

from sagekeeper.beliefs.command import main

sys.exit(main(sys.argv[1:]))
