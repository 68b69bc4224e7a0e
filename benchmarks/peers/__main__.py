"""What a user would write without sampkit: python peers JOB ARGUMENT... Imports count, so they are local.

Each writes the files that sampkit does, or prints some of its figures. None checks its input.
"""

import sys

import for_reports
import for_rows

(vars(for_rows) | vars(for_reports))[sys.argv[1]](*sys.argv[2:])
