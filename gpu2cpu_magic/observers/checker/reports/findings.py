"""One report for each mistake of a checked launch."""

from collections.abc import Sequence

from ....diagnostics import Diagnostic
from ..evidence import Evidence
from .arithmetic import arithmetic_reports
from .async_copies import copy_reports, is_of_a_copy
from .barriers import absence_before, barrier_reports, races_past_barriers
from .bounds import fault_reports, races_past_rows, row_reports
from .fixes import is_between_externs
from .launches import flat_launch_reports, stuck_reports
from .masks import mask_reports
from .memory import extern_reports, local_reports
from .races import MILD_RACES, RACES, race_reports
from .unwritten import unwritten_reads, unwritten_reports

MOST_REPORTS = 10


def reports(evidence: Evidence, faults: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The reports, with errors first. `faults` are those that an unchecked launch would also have found."""
    barriers = list(barrier_reports(evidence))
    unwritten = unwritten_reads(evidence, faults)
    if any(absence_before(evidence, read.other) for read in unwritten):  # That error names the barrier.
        barriers = [report for report in barriers if report.severity == "error"]
    if barriers:
        faults = [fault for fault in faults if fault.kind != "divergent-barrier"]
    explained = races_past_barriers(evidence) + races_past_rows(evidence, faults)
    of_copies = [finding for finding in evidence.findings if is_of_a_copy(finding)]
    explained += of_copies
    races = [race for race in evidence.of(*RACES, *MILD_RACES) if race not in explained]
    found = [
        *fault_reports(faults),
        *barriers,
        *stuck_reports(evidence),
        *mask_reports(evidence),
        *local_reports(evidence),
        *copy_reports(of_copies, evidence.sites),
        *race_reports(races, evidence.sites),
        *([] if any(map(is_between_externs, races)) else extern_reports(evidence)),
        *unwritten_reports(unwritten, evidence),
        *arithmetic_reports(evidence, faults),
        *row_reports(evidence, faults),
        *flat_launch_reports(evidence),
    ]
    return sorted(found, key=lambda report: report.severity)[:MOST_REPORTS]
